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
			matches, err := likeMatcher(fold(pattern), fold(escape), c.scope.Meter)
			return func(s string) (bool, error) { return matches(fold(s)) }, err
		}))
	}
}

func likeMatcher(pattern, escape string, meter Meter) (func(string) (bool, error), error) {
	if !strings.ContainsAny(pattern, "_"+escape) {
		parts := strings.Split(pattern, "%")
		return func(s string) (bool, error) { return containsInOrder(s, parts), nil }, nil
	}
	var source strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			source.WriteString(".*")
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
	re, err := compilePattern("(?s)^"+source.String()+"$", meter)
	return re.matches, err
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
