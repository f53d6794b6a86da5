// Package spelling finds the name that someone probably meant to type.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name most like word, ignoring letter case, or ""
// if none is close. Of equally close names it returns the first.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word)
	// Two edits allow for swapped letters, but must leave something of a short word.
	tolerance := min(max(2, len(word)/3), len(word)/2)
	nearest, least := "", tolerance+1
	for _, name := range known {
		if len(word)-len(name) > tolerance {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(name)); distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}
