package config

import (
	"regexp"
	"strings"
)

// A nameRule says which names something may have.
type nameRule struct {
	pattern *regexp.Regexp
	remedy  string
}

var (
	// Resource names go into URLs, store keys, topics and command lines.
	resourceNames = nameRule{
		regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,99}$`),
		"use up to 100 letters, digits, _ and -, starting with a letter or digit",
	}
	columnNames = nameRule{
		regexp.MustCompile(`^[A-Za-z]\w{0,99}$`),
		"use up to 100 letters, digits and _, starting with a letter; SQL goes after a name, as in `{name: \"SQL\"}`",
	}
)

func (rule nameRule) admits(e entry) bool {
	ok := rule.pattern.MatchString(e.key)
	if !ok {
		e.fail("cannot use the name %.100q: %s", e.key, rule.remedy)
	}
	return ok
}

// A namespace holds names that must differ in more than letter case, which SQL
// and some file systems ignore.
type namespace map[string]entry

func (taken namespace) claim(e entry) bool {
	folded := strings.ToLower(e.key)
	if first, clash := taken[folded]; clash {
		e.fail("the name %.100q is taken by %.100q on line %d; rename one, in more than letter case", e.key, first.key, first.line)
		return false
	}
	taken[folded] = e
	return true
}

// resources returns the entries of a mapping from names to datasets, views, alerts or the like.
func (n node) resources(example string) []entry {
	entries := n.entries(example)
	taken := namespace{}
	for _, e := range entries {
		if resourceNames.admits(e) {
			taken.claim(e)
		}
	}
	return entries
}

// oneOf returns the item that a node names, or the zero value after a problem.
func oneOf[T any](n node, what string, all []T, nameOf func(T) string) (found T) {
	name, ok := n.text()
	var names []string
	for _, item := range all {
		if names = append(names, nameOf(item)); ok && nameOf(item) == name {
			return item
		}
	}
	if ok && len(all) == 0 {
		n.fail("unknown %s %.100q; none is declared", what, name)
	} else if ok {
		n.failUnknown(what, name, names)
	}
	return found
}
