package expr

import (
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

const (
	mostInstructions = 20_000
	mostGroups       = 100
	instructionBytes = 128
	// stepWork is how many instructions times characters a search may take between two looks at the meter.
	stepWork = 1 << 20
	// A pattern gets an automaton once it has searched so many bytes.
	automatonAfter = 16 << 10
)

// pattern is a regular expression whose long searches end with their query.
type pattern struct {
	re    *regexp.Regexp
	meter Meter
	step  int  // characters
	lower bool // matches reads texts in lower case

	searched  atomic.Int64
	automaton func() *automaton
}

func compilePattern(source string, meter Meter) (*pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size := instructions(tree)
	if size > mostInstructions || tree.MaxCap() > mostGroups {
		return nil, fmt.Errorf("a pattern may have %d groups, and %d characters with its repeats written out", mostGroups, mostInstructions)
	}
	if err := (&Loan{Meter: meter}).Add(size * instructionBytes); err != nil {
		return nil, err
	}
	re, err := regexp.Compile(source)
	p := &pattern{re: re, meter: meter, step: stepWork / size}
	p.automaton = sync.OnceValue(func() (a *automaton) {
		if prog, err := syntax.Compile(tree.Simplify()); err == nil {
			a = newAutomaton(prog, p.lower)
		}
		if a == nil || (&Loan{Meter: meter}).Add(4*len(a.next)) != nil {
			return nil
		}
		return a
	})
	return p, err
}

// automatonFor returns nil while making one would not pay, and if there can be none.
func (p *pattern) automatonFor(s string) *automaton {
	if p.searched.Load() < automatonAfter && p.searched.Add(int64(len(s)+1)) < automatonAfter {
		return nil
	}
	return p.automaton()
}

// instructions estimates the size of a compiled pattern.
func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return max(size, 1)
}

func (p *pattern) matches(s string) (bool, error) {
	if a := p.automatonFor(s); a != nil {
		return a.matches(s), nil
	}
	if p.lower {
		s = strings.ToLower(s)
	}
	if p.meter == nil || len(s) <= p.step {
		return p.re.MatchString(s), nil
	}
	r := &watchedText{pattern: p, text: s}
	return p.re.MatchReader(r), r.err
}

// find returns the offsets of the first match and its groups, or nil.
func (p *pattern) find(s string) ([]int, error) {
	if prefix, _ := p.re.LiteralPrefix(); prefix == "" { // or regexp is as quick to tell that there is no match
		if a := p.automatonFor(s); a != nil && !a.matches(s) {
			return nil, nil
		}
	}
	if p.meter == nil || len(s) <= p.step {
		return p.re.FindStringSubmatchIndex(s), nil
	}
	r := &watchedText{pattern: p, text: s}
	return p.re.FindReaderSubmatchIndex(r), r.err
}

// watchedText is a text that ends early when the meter fails.
type watchedText struct {
	*pattern
	text string
	read int
	err  error
}

func (t *watchedText) ReadRune() (r rune, size int, err error) {
	if t.read%t.step == 0 && t.err == nil {
		t.err = t.meter(0)
	}
	if t.read++; t.text == "" || t.err != nil {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRuneInString(t.text)
	t.text = t.text[size:]
	return r, size, nil
}

// searcher finds a match from any offset of a text. FindAll would hold every match
// at once, and leave out an empty one right after another; slicing the text would mislead ^ and \b.
type searcher struct{ first, later *pattern }

func (o regexpOptions) searcher(source string) (s searcher, err error) {
	if s.first, err = o.compile("(%s)", source); err == nil {
		s.later, err = o.compile("(?s:.)(%s)", source)
	}
	return s, err
}

// find returns the offsets of the match and its groups, or nil.
func (s searcher) find(text string, from int) ([]int, error) {
	p := s.first
	if from > 0 {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		p, from = s.later, from-size
	}
	match, err := p.find(text[from:])
	if err == nil && from > 0 && p.meter != nil { // each of many searches may read all the rest
		err = p.meter(0)
	}
	if match == nil || err != nil {
		return nil, err
	}
	for i, offset := range match {
		match[i] += from * bit(offset >= 0)
	}
	return match[2:], nil
}

// compile compiles a pattern in the place of the %s of frame.
func (o regexpOptions) compile(frame, source string) (*pattern, error) {
	if o.literal {
		source = regexp.QuoteMeta(source)
	}
	source = strings.Repeat("(?i)", bit(o.anyCase)) + strings.Repeat("(?s)", bit(o.dotAll)) + source
	if _, err := syntax.Parse(source, syntax.Perl); err != nil { // the frame must not mend it
		return nil, err
	}
	return compilePattern(fmt.Sprintf(frame, source), o.meter)
}
