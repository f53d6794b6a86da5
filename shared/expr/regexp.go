package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/shared/column"
)

func regexpFunctions() family {
	return family{
		"regexp_matches":     arity(2, 3, regexpTest("%s")),
		"regexp_full_match":  arity(2, 3, regexpTest(`\A(?:%s)\z`)),
		"regexp_extract":     arity(2, 4, regexpExtract),
		"regexp_extract_all": arity(2, 4, regexpExtractAll),
		"regexp_replace":     arity(3, 4, regexpReplace),
		"regexp_split_to_array string_split_regex str_split_regex": arity(2, 3, regexpSplit),
	}
}

// regexpOptions are the letters that may follow a function's other arguments.
type regexpOptions struct {
	anyCase, literal, dotAll, global bool
	meter                            Meter
}

// takeOptions removes the options from the arguments, if there is one at that place.
func (c *call) takeOptions(place int) (options regexpOptions) {
	if options.meter = c.scope.Meter; len(c.args) <= place {
		return options
	}
	for _, letter := range c.constantText(place) {
		switch {
		case letter == 'c' || letter == 'i':
			options.anyCase = letter == 'i'
		case strings.ContainsRune("smnp", letter):
			options.dotAll = letter == 's'
		case letter == 'l':
			options.literal = true
		case letter == 'g' && c.name == "regexp_replace":
			options.global = true
		default:
			c.fail(c.args[place].at, "%s has no option %q", c.name, letter)
		}
	}
	c.args = c.args[:place]
	return options
}

// takeGroup removes the number of a group from the arguments. The default is the whole match.
func (c *call) takeGroup() int {
	if len(c.args) < 3 {
		return 0
	}
	group := c.constantInt(2)
	if group < 0 || group > 9 {
		c.fail(c.args[2].at, "a group's number must be from 0 to 9")
	}
	c.args = c.args[:2]
	return int(group)
}

func regexpTest(frame string) function {
	return func(c *call) *node {
		options := c.takeOptions(2)
		return c.pick(settingLast(c, func(pattern string) (func(string) (bool, error), error) {
			re, err := options.compile(frame, pattern)
			return re.matches, err
		}))
	}
}

func regexpExtract(c *call) *node {
	options, group := c.takeOptions(3), c.takeGroup()
	return c.pick(settingLast(c, func(pattern string) (func(string) (string, error), error) {
		re, err := options.compile("%s", pattern)
		return func(s string) (string, error) {
			match, err := re.find(s)
			if 2*group >= len(match) {
				return "", err
			}
			return s[max(match[2*group], 0):max(match[2*group+1], 0)], err
		}, err
	}))
}

// nextCharacter returns the offset after the character at an offset, which may be the end.
func nextCharacter(text string, at int) int {
	_, size := utf8.DecodeRuneInString(text[at:])
	return at + max(size, 1)
}

func regexpExtractAll(c *call) *node {
	options, group := c.takeOptions(3), c.takeGroup()
	return c.pick(settingLast(c, func(pattern string) (func(string) (list, error), error) {
		search, err := options.searcher(pattern)
		if err == nil && group >= search.first.re.NumSubexp() {
			err = fmt.Errorf("it has no group %d", group)
		}
		return func(s string) (list, error) {
			items := column.New(column.String())
			for at := 0; at <= len(s); {
				match, err := search.find(s, at)
				if match == nil {
					return list{items, 0, items.Len()}, err
				}
				if from, to := match[2*group], match[2*group+1]; from < 0 {
					items.AppendNull()
				} else {
					items.AppendString(s[from:to])
				}
				if at = match[1]; match[0] == at {
					at = nextCharacter(s, at)
				}
			}
			return list{items, 0, items.Len()}, nil
		}, err
	}))
}

func regexpSplit(c *call) *node {
	options := c.takeOptions(2)
	return splitter(c, settingLast(c, func(pattern string) (func(string) ([]string, error), error) {
		search, err := options.searcher(pattern)
		return func(s string) (parts []string, _ error) {
			if s == "" && pattern == "" {
				return nil, nil
			}
			at := 0
			for at < len(s) {
				match, err := search.find(s, at)
				if match == nil {
					return append(parts, s[at:]), err
				}
				if match[1] == at {
					next := nextCharacter(s, at)
					if match[0], match[1] = next, next; next == len(s) {
						break
					}
				}
				parts, at = append(parts, s[at:match[0]]), match[1]
			}
			return append(parts, s[at:]), nil
		}, err
	}))
}

func regexpReplace(c *call) *node {
	options := c.takeOptions(3)
	compile := setting(c, 1, options.searcher)
	return c.pick(try3(func(s, pattern, replacement string) (string, error) {
		search, err := compile(pattern)
		var out []byte
		done := 0
		for at := 0; at <= len(s) && err == nil && (at == 0 || options.global); {
			var match []int
			if match, err = search.find(s, at); match == nil {
				break
			}
			if at == 0 || match[1] > done { // or it is empty, and right after the last
				out, err = appendReplacement(append(out, s[done:match[0]]...), replacement, s, match)
			}
			if done, at = match[1], match[1]; match[0] == at {
				at = nextCharacter(s, at)
			}
		}
		return string(out) + s[done:], err
	}))
}

// appendReplacement expands \0 to \9 and \\.
func appendReplacement(out []byte, replacement, s string, match []int) ([]byte, error) {
	for len(out) <= maxValueBytes {
		plain, rest, escaped := strings.Cut(replacement, `\`)
		out = append(out, plain...)
		switch {
		case !escaped:
			return out, nil
		case strings.HasPrefix(rest, `\`):
			out = append(out, '\\')
		case rest == "" || rest[0]-'0' > 9 || 2*int(rest[0]-'0') >= len(match):
			return nil, errors.New(`a \ in the replacement must come before a group's number or another \`)
		default:
			group := match[2*(rest[0]-'0'):]
			out = append(out, s[max(group[0], 0):max(group[1], 0)]...)
		}
		replacement = rest[1:]
	}
	return nil, errTooLong
}
