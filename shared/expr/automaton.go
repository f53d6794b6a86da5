package expr

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// automaton tells whether a text has a match, with one look-up for each character. Package regexp
// follows all ways through a pattern at once, and takes over ten times as long. It never changes.
type automaton struct {
	starts []rune // the first character of each class: those that the pattern treats alike
	ascii  [utf8.RuneSelf]int32
	idle   [256]bool // bytes that leave the state `resting` as it is
	lower  bool      // the text is read as strings.ToLower would give it

	// A state is its offset in next, where each class has the following state, and the text's end has a verdict.
	next    []int32
	resting int32
}

// The verdicts, in place of a state.
const (
	matched   = -1
	unmatched = -2
)

// mostAutomatonWork bounds the instructions visited in making one, and so its size.
const mostAutomatonWork = 1 << 18

// threads is a state: the instructions that wait for a character, and one like that which came before.
type threads struct {
	waiting []uint32
	before  rune
}

// newAutomaton returns nil for a program that has too many states.
func newAutomaton(prog *syntax.Prog, lower bool) *automaton {
	a := &automaton{starts: classesOf(prog), lower: lower}
	width, work := len(a.starts)+1, 0
	states := []threads{{before: -1}, {before: ' '}}
	known := map[string]int32{fmt.Sprint(states[0]): 0, fmt.Sprint(states[1]): int32(width)}
	for at := 0; at < len(states); at++ {
		if work += width * len(prog.Inst); work > mostAutomatonWork {
			return nil
		}
		for _, r := range append(slices.Clip(a.starts), -1) {
			following, verdict := advance(prog, states[at], r)
			if verdict == 0 {
				name := fmt.Sprint(following)
				if _, ok := known[name]; !ok {
					known[name], states = int32(len(states)*width), append(states, following)
				}
				verdict = known[name]
			}
			a.next = append(a.next, verdict)
		}
	}
	a.resting = int32(width)
	for c := range a.ascii {
		a.ascii[c] = a.classOf(rune(c))
		a.idle[c] = a.next[a.resting+a.ascii[c]] == a.resting
	}
	return a
}

func classesOf(prog *syntax.Prog) []rune {
	starts := map[rune]bool{0: true}
	add := func(ranges ...rune) {
		for i := 0; i < len(ranges); i += 2 {
			starts[ranges[i]], starts[ranges[i+1]+1] = true, true
		}
	}
	for _, inst := range prog.Inst {
		switch {
		case inst.Op == syntax.InstEmptyWidth:
			add('\n', '\n', '0', '9', 'A', 'Z', '_', '_', 'a', 'z')
		case len(inst.Rune) == 1: // perhaps in any case
			add(inst.Rune[0], inst.Rune[0])
			for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
				add(r, r)
			}
		default:
			add(inst.Rune...)
		}
	}
	return slices.Sorted(maps.Keys(starts))
}

// advance returns the state after a character, or else a verdict. The text's end is -1.
func advance(prog *syntax.Prog, from threads, r rune) (to threads, verdict int32) {
	seen, context := make([]bool, len(prog.Inst)), syntax.EmptyOpContext(from.before, r)
	for todo := append(slices.Clone(from.waiting), uint32(prog.Start)); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		switch inst := &prog.Inst[todo[0]]; inst.Op {
		case syntax.InstMatch:
			return to, matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if r >= 0 && inst.MatchRune(r) {
				to.waiting = append(to.waiting, inst.Out)
			}
		}
	}
	if r < 0 || len(to.waiting) == 0 && prog.StartCond()&syntax.EmptyBeginText != 0 {
		return to, unmatched
	}
	slices.Sort(to.waiting)
	to.waiting, to.before = slices.Compact(to.waiting), ' '
	looksBack := slices.ContainsFunc(prog.Inst, func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	})
	if looksBack && r == '\n' {
		to.before = r
	} else if looksBack && syntax.IsWordChar(r) {
		to.before = 'a'
	}
	return to, 0
}

func (a *automaton) classOf(r rune) int32 {
	if a.lower {
		r = unicode.ToLower(r)
	}
	at, exact := slices.BinarySearch(a.starts, r)
	return int32(at - bit(!exact))
}

func (a *automaton) matches(s string) bool {
	state := int32(0)
	for i := 0; i < len(s) && state >= 0; {
		if c := s[i]; c < utf8.RuneSelf {
			state, i = a.next[state+a.ascii[c]], i+1
		} else {
			r, size := utf8.DecodeRuneInString(s[i:])
			state, i = a.next[state+a.classOf(r)], i+size
		}
		for state == a.resting && i < len(s) && a.idle[s[i]] { // no step here waits for the last
			i++
		}
	}
	return state == matched || state >= 0 && a.next[int(state)+len(a.starts)] == matched
}
