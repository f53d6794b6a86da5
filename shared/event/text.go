package event

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// Matches sets the high bit of each byte of word that is c, and no other bit.
func Matches(word uint64, c byte) uint64 {
	x := word ^ uint64(c)*lowBits
	return ^(x&^highBits + 0x7f*lowBits | x) & highBits
}

// stops sets the high bit of the first byte of word that is a quote, a backslash
// or a control character, and of no byte before it.
func stops(word uint64) uint64 {
	// The XOR with 2 moves the quote to 0x20, next to the control characters.
	return ((word ^ 2*lowBits - 0x21*lowBits) | (word ^ '\\'*lowBits - lowBits)) &^ word & highBits
}

// plainEnd passes ASCII characters that need no escape, up to the last few bytes of data.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		if found := stops(word) | word&highBits; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}

// text reads the string at start, which is plain up to i, eight bytes at a time.
func (s *scanner) text(start, i int) (int, tokenKind) {
	data, kind := s.data, tokenString
	var passed uint64 // has a high bit if any byte passed had
	for {
		var word uint64
		if i+8 <= len(data) {
			word = binary.LittleEndian.Uint64(data[i : i+8])
		} else {
			word = lastWord(data[i:])
		}
		found := stops(word)
		passed |= word & (found ^ (found - 1))
		if found == 0 {
			i += 8
			continue
		}
		i += bits.TrailingZeros64(found) / 8
		switch byteAt(data, i) {
		case '"':
			if passed&highBits != 0 && !utf8.Valid(data[start:i]) {
				return s.fail(faultEncoding, start, ""), kind
			}
			return i + 1, kind
		case '\\':
			size := escapeSize(data[i:])
			if size == 0 {
				return s.fail(faultSyntax, i, `an escape such as \\, \n or \u00e9`), kind
			}
			i, kind = i+size, tokenEscaped
		default:
			return s.fail(faultSyntax, i, "a closing quote (tabs and line breaks in strings need escapes)"), kind
		}
	}
}

// lastWord pads fewer than eight bytes with zeros.
func lastWord(tail []byte) (word uint64) {
	for i, c := range tail {
		word |= uint64(c) << (8 * uint(i))
	}
	return word
}

// escapeSize returns the length of the escape that text starts with, or 0 if it is invalid.
func escapeSize(text []byte) int {
	switch c := byteAt(text, 1); {
	case c == 'u' && codeUnit(text) >= 0:
		return 6
	case escapedByte(c) != 0:
		return 2
	}
	return 0
}

func escapedByte(c byte) byte {
	switch c {
	case '"', '\\', '/':
		return c
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return 0
}

// codeUnit returns the value of the \uXXXX that text starts with, or -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit rune
	for _, c := range text[2:6] {
		switch letter := (c | 0x20) - 'a'; {
		case isDigit(c):
			unit = unit<<4 | rune(c-'0')
		case letter < 6:
			unit = unit<<4 | rune(letter+10)
		default:
			return -1
		}
	}
	return unit
}

// appendUnescaped appends the value of a scanned string, given without its
// quotes. It reports false for half a surrogate pair, which UTF-8 cannot hold.
func appendUnescaped(dst, text []byte) ([]byte, bool) {
	for len(text) > 0 {
		if text[0] != '\\' {
			plain := bytes.IndexByte(text, '\\')
			if plain < 0 {
				return append(dst, text...), true
			}
			dst, text = append(dst, text[:plain]...), text[plain:]
		}
		if text[1] != 'u' {
			dst, text = append(dst, escapedByte(text[1])), text[2:]
			continue
		}
		r := codeUnit(text)
		if text = text[6:]; utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, codeUnit(text)); r == utf8.RuneError {
				return dst, false
			}
			text = text[6:]
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, true
}
