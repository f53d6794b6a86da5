// Package mention finds the values that name a person in text that has no schema, however they are spelled there.
package mention

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Finder finds any of some values, in any letter case.
type Finder struct {
	values  map[string]bool
	lengths []int
}

// Of returns a finder of the values.
func Of(values []string) Finder {
	f := Finder{values: map[string]bool{}}
	for _, value := range values {
		value = strings.ToLower(value)
		f.values[value], f.lengths = true, append(f.lengths, len(value))
	}
	slices.Sort(f.lengths)
	f.lengths = slices.Compact(f.lengths)
	return f
}

// InEvent looks at the values of a JSON object, under whatever key, and at the words of anything else.
func (f Finder) InEvent(raw []byte) bool {
	if !utf8.Valid(raw) {
		if decoded, err := charmap.Windows1252.NewDecoder().Bytes(raw); err == nil && f.InEvent(decoded) {
			return true
		}
	}
	if !json.Valid(raw) || bytes.TrimSpace(raw)[0] != '{' {
		return f.InText(string(raw)) || f.InText(escape.ReplaceAllStringFunc(string(raw), unescape))
	}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		text := fmt.Sprint(token)
		if f.values[strings.ToLower(text)] || f.values[strings.ToLower(strings.TrimSpace(text))] || strings.Contains(text, `"`) && f.InText(text) { // it may hold JSON
			return true
		}
	}
	return false
}

var escape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

func unescape(escapes string) (text string) {
	_ = json.Unmarshal([]byte(`"`+escapes+`"`), &text) // the pattern admits only JSON
	return text
}

// InText looks for whole words.
func (f Finder) InText(text string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' }
	text = strings.ToLower(text)
	for start := range text {
		if inWord(utf8.DecodeLastRuneInString(text[:start])) {
			continue
		}
		for _, length := range f.lengths {
			if end := start + length; end <= len(text) && !inWord(utf8.DecodeRuneInString(text[end:])) && f.values[text[start:end]] {
				return true
			}
		}
	}
	return false
}
