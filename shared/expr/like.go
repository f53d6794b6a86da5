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
	fold := func(s string) string {
		if anyCase {
			return strings.ToLower(s)
		}
		return s
	}
	return func(c *call) *node {
		escape := ""
		if len(c.args) == 3 {
			if escape = c.constantText(2); utf8.RuneCountInString(escape) > 1 {
				return c.fail(c.args[2].at, "ESCAPE takes one character")
			}
			c.args = c.args[:2]
		}
		return c.pick(settingLast(c, func(pattern string) (func(string) (bool, error), error) {
			// Lowering each text takes longer than an automaton, but that pays only for a pattern that all rows share.
			if plain := !strings.ContainsAny(fold(pattern), "_"+fold(escape)); plain && (!anyCase || c.args[1].value == nil || len(pattern) > 100) {
				parts := strings.Split(fold(pattern), "%")
				return func(s string) (bool, error) { return containsInOrder(fold(s), parts), nil }, nil
			}
			re, err := likePattern(fold(pattern), fold(escape), c.scope.Meter)
			if err == nil {
				re.lower = anyCase
			}
			return re.matches, err
		}))
	}
}

func likePattern(like, escape string, meter Meter) (*pattern, error) {
	var source strings.Builder
	escaped := false
	for _, r := range like {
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
	return compilePattern("(?s)"+whole, meter)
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
