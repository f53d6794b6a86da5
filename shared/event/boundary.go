package event

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// LastObjectLine returns the start of the last line but the first that starts an event, or 0.
// No string has a line break, and an object within another follows a comma, bracket or colon.
func LastObjectLine(text []byte) int {
	first := len(text) - len(bytes.TrimLeft(text, whitespace))
	indent := first - bytes.LastIndexByte(text[:first], '\n') - 1
	for end := len(text); ; {
		start := bytes.LastIndexByte(text[:end], '\n') + 1
		if start <= first {
			return 0
		}
		if line := bytes.TrimLeft(text[start:end], " \t"); len(line) > 0 && line[0] == '{' && end-start-len(line) <= indent {
			if before := bytes.TrimRight(text[:start], whitespace); !strings.Contains(",[:", string(before[len(before)-1:])) {
				return start
			}
		}
		end = start - 1
	}
}

// LastAtDepth returns the position of the last c outside strings that leaves so many brackets open, or -1.
func LastAtDepth(text []byte, depth int, c byte) int {
	const likelyWithin = 32 << 10
	if last := lastAtDepth(text, len(text)-likelyWithin, depth, c); last >= 0 {
		return last
	}
	return lastAtDepth(text, 0, depth, c)
}

// lastAtDepth looks from the given position on. It passes eight bytes at once where they have no escape and nothing to find.
func lastAtDepth(text []byte, from, wanted int, c byte) int {
	last, depth := -1, 0
	var quoted uint64 // highBits within a string
	for i := 0; i < len(text); {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i : i+8])
			// The product counts the quotes up to each byte.
			inside := (Matches(word, '"')>>7*lowBits)<<7&highBits ^ quoted
			folded := word | 0x20*lowBits // [ and ] become { and }
			closed := bits.OnesCount64(Matches(folded, '}') &^ inside)
			if (i < from || depth-closed > wanted) && Matches(word, '\\') == 0 {
				depth += bits.OnesCount64(Matches(folded, '{')&^inside) - closed
				quoted, i = inside>>63*highBits, i+8
				continue
			}
		}
		for end := min(i+8, len(text)); i < end; i++ {
			switch b := text[i]; {
			case b == '"':
				quoted ^= highBits
			case quoted != 0:
				if b == '\\' {
					i++
				}
			case b|0x20 == '{':
				depth++
			default:
				if b|0x20 == '}' {
					depth--
				}
				if b == c && depth == wanted && i >= from {
					last = i
				}
			}
		}
	}
	return last
}
