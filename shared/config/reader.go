package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/secret"
	"github.com/millrace/millrace/shared/spelling"
)

const maxProblems = 20

// A reader collects the problems of one file, so that reading goes on past each.
type reader struct {
	file      string
	getenv    func(string) (string, bool)
	variables secret.Mask
	problems  []problem
}

type problem struct {
	line int
	err  error
}

func (r *reader) lookup(variable string) (value string, set bool) {
	if r.getenv == nil {
		return "", false
	}
	value, set = r.getenv(variable)
	r.variables.Add(value, "${"+variable+"}")
	return value, set
}

func (r *reader) full() bool { return len(r.problems) > maxProblems }

// err joins the problems in the order of the file.
func (r *reader) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, p := range r.problems {
		errs = append(errs, p.err)
	}
	if r.full() {
		errs[maxProblems] = fmt.Errorf("%s: there are more problems; fix these first", r.file)
	}
	return errors.Join(errs...)
}

// A node is a place in the file. One that is absent, because its key is left
// out or already reported, reads as its default without further complaint.
type node struct {
	r      *reader
	yaml   *yaml.Node // nil if absent; never an alias
	path   string     // as in "views.sales.grain"
	line   int        // of its key, if it has one
	secret bool       // its unknown words are never quoted
}

// concealed returns n as a place that holds a secret, of which a missing space or quote can make a key.
func (n node) concealed() node {
	n.secret = true
	return n
}

// revealed undoes concealed.
func (n node) revealed() node {
	n.secret = false
	return n
}

func (r *reader) root(document *yaml.Node) node {
	return node{r: r}.child("", document.Line, document)
}

func (n node) child(key string, line int, value *yaml.Node) node {
	if value.Alias != nil {
		value = value.Alias
	}
	c := node{r: n.r, yaml: value, path: strings.Trim(fmt.Sprintf("%s.%.100s", n.path, key), "."), line: line, secret: n.secret}
	if value.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(value.Tag, "!!") {
		c.fail("YAML reads a value that starts with ! as a tag; put the value in quotes")
		c.yaml = nil
	}
	return c
}

func (n node) absent() bool { return n.yaml == nil }

func (n node) is(kind yaml.Kind) bool { return !n.absent() && n.yaml.Kind == kind }

// blank reports whether n is absent or is a key with nothing after it.
func (n node) blank() bool { return n.absent() || isNull(n.yaml) }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (n node) at() Position { return Position{n.r.file, n.line} }

// fail records a problem at n.
func (n node) fail(format string, args ...any) {
	if n.r.full() {
		return
	}
	err := fmt.Errorf(format, args...)
	if n.path != "" {
		err = fmt.Errorf("%s: %w", n.path, err)
	}
	n.r.problems = append(n.r.problems, problem{n.line, n.at().Errorf("%w", err)})
}

// check records err, if any, at n and reports whether there was none.
func (n node) check(err error) bool {
	if err != nil {
		n.fail("%w", err)
	}
	return err == nil
}

// failUnknown records that word is not among known, and returns the one that was probably meant.
func (n node) failUnknown(what, word string, known []string) string {
	const mostListed = 20
	if n.r.full() {
		return ""
	}
	nearest := spelling.Nearest(word, known)
	switch {
	case n.secret:
		n.fail("unknown %s, not shown since it may be a secret; use one of %s, and put values in quotes", what, strings.Join(known, ", "))
	case nearest != "":
		n.fail("unknown %s %.100q; did you mean %q?", what, word, nearest)
	case len(known) > mostListed:
		n.fail("unknown %s %.100q; use one of %s, …", what, word, strings.Join(known[:mostListed], ", "))
	default:
		n.fail("unknown %s %.100q; use one of %s", what, word, strings.Join(known, ", "))
	}
	return nearest
}

// items returns the items of a list. Anything else is a list of one.
func (n node) items() []node {
	if n.blank() {
		return nil
	}
	if !n.is(yaml.SequenceNode) {
		return []node{n}
	}
	items := make([]node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.child("", item.Line, item)
	}
	return items
}
