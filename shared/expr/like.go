package expr

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

func likeFunctions() family {
	return family{
		"like":         arity(2, 2, like(false)),
		"ilike":        arity(2, 2, like(true)),
		"like_escape":  arity(3, 3, like(false)),
		"ilike_escape": arity(3, 3, like(true)),
	}
}

func like(anyCase bool) function {
	return func(c *call) *node {
		escape := ""
		if len(c.args) == 3 {
			if escape = c.constantText(2); utf8.RuneCountInString(escape) > 1 {
				return c.fail(c.args[2].at, "ESCAPE takes one character")
			}
			c.args = c.args[:2]
		}
		return c.pick(settingLast(c, func(pattern string) (func(string) (bool, error), error) {
			if anyCase {
				return likeMatcher(strings.ToLower(pattern), strings.ToLower(escape), true, c.scope.Meter)
			}
			return likeMatcher(pattern, escape, false, c.scope.Meter)
		}))
	}
}

func likeMatcher(pattern, escape string, lower bool, meter Meter) (func(string) (bool, error), error) {
	const longestFolded = 100 // past this, the pattern is not worth an automaton
	if parts := strings.Split(pattern, "%"); !strings.ContainsAny(pattern, "_"+escape) && (!lower || len(pattern) > longestFolded) {
		return func(s string) (bool, error) {
			if lower {
				s = strings.ToLower(s)
			}
			return containsInOrder(s, parts), nil
		}, nil
	}
	var source strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			source.WriteString("(?:.*)")
		case !escaped && r == '_':
			source.WriteString(".")
		default:
			source.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends with the escape character")
	}
	// Without the anchors that .* makes needless, a search ends at its match.
	whole := strings.TrimSuffix(strings.TrimPrefix("^"+source.String()+"$", "^(?:.*)"), "(?:.*)$")
	re, err := compilePattern("(?s)"+whole, meter)
	if err != nil {
		return nil, err
	}
	re.lower = lower
	return re.matches, nil
}

// containsInOrder reports whether s is the parts with anything between them.
func containsInOrder(s string, parts []string) bool {
	if len(parts) == 1 {
		return s == parts[0]
	}
	s, found := strings.CutPrefix(s, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, s, found = strings.Cut(s, part)
		}
	}
	return found && strings.HasSuffix(s, parts[len(parts)-1])
}
