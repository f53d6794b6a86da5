// Package shell spells the commands that are printed for a user to paste.
package shell

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// Word returns text as one word of a POSIX shell, in quotes if it needs them.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
