package eventfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

const jsonSpace = " \t\r\n"

// lastObjectLine returns the start of the last line but the first that starts an event, or 0.
// No string has a line break, and an object within another follows a comma, bracket or colon.
func lastObjectLine(text []byte) int {
	first := len(text) - len(bytes.TrimLeft(text, jsonSpace))
	indent := first - bytes.LastIndexByte(text[:first], '\n') - 1
	for end := len(text); ; {
		start := bytes.LastIndexByte(text[:end], '\n') + 1
		if start <= first {
			return 0
		}
		if line := bytes.TrimLeft(text[start:end], " \t"); len(line) > 0 && line[0] == '{' && end-start-len(line) <= indent {
			if before := bytes.TrimRight(text[:start], jsonSpace); !strings.Contains(",[:", string(before[len(before)-1:])) {
				return start
			}
		}
		end = start - 1
	}
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// matches sets the high bit of each byte of word that is c.
func matches(word uint64, c byte) uint64 {
	x := word ^ uint64(c)*eachByte
	return ^(x&^highBits + 0x7f*eachByte | x) & highBits
}

// lastAtDepth returns the position of the last c outside strings that leaves so many brackets open, or -1.
// It passes eight bytes at once where they have neither an escape nor a chance to be at that depth.
func lastAtDepth(text []byte, wanted int, c byte) int {
	last, depth := -1, 0
	var quoted uint64 // highBits within a string
	for i := 0; i < len(text); {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i:])
			// The product counts the quotes up to each byte.
			inside := (matches(word, '"')>>7*eachByte)<<7&highBits ^ quoted
			folded := word | 0x20*eachByte // [ and ] become { and }
			closed := bits.OnesCount64(matches(folded, '}') &^ inside)
			if depth-closed > wanted && matches(word, '\\') == 0 {
				depth += bits.OnesCount64(matches(folded, '{')&^inside) - closed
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
				if b == c && depth == wanted {
					last = i
				}
			}
		}
	}
	return last
}
