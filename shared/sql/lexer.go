package sql

import (
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuotedName
	tokenNumber
	tokenString
	tokenSymbol
)

type token struct {
	kind    tokenKind
	at, end int
	text    string // without quotes
	key     string // a word in lower case or a symbol; empty for other kinds
}

// reserved reports whether a word, in lower case, needs quotes to be a name.
func reserved(word string) bool {
	switch word {
	case "all", "and", "any", "array", "as", "asc", "between", "both", "case", "cast", "collate",
		"current_date", "current_timestamp", "desc", "distinct", "else", "end", "except", "false",
		"fetch", "for", "from", "group", "having", "ilike", "in", "intersect", "into", "is", "isnull",
		"join", "leading", "like", "limit", "not", "notnull", "null", "offset", "on", "or", "order",
		"qualify", "select", "then", "trailing", "true", "try_cast", "union", "using", "when", "where",
		"window", "with":
		return true
	}
	return false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf }

func wordLength(text string) int {
	n := 0
	for n < len(text) && (isLetter(text[n]) || n > 0 && isDigit(text[n])) {
		n++
	}
	return n
}

func isWord(text string) bool { return text != "" && wordLength(text) == len(text) }

// scan returns the first token at or after an offset of text.
func scan(text string, at int) (token, error) {
	at, err := skipBlank(text, at)
	if err != nil || at == len(text) {
		return token{at: at, end: at}, err
	}
	rest := text[at:]
	switch c := rest[0]; {
	case c == '\'':
		return scanQuoted(rest, at, tokenString)
	case c == '"':
		return scanQuoted(rest, at, tokenQuotedName)
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		return scanNumber(rest, at)
	case isLetter(c):
		word := rest[:wordLength(rest)]
		return token{kind: tokenWord, at: at, end: at + len(word), text: word, key: strings.ToLower(word)}, nil
	case c == '`':
		return token{}, Errorf(at, "backticks are not supported: put a name in double quotes")
	}
	symbol := rest[:1]
	for _, long := range [...]string{"->>", "->", "::", "<=", ">=", "<>", "!=", "==", "||", "//", "**", "<<", ">>", "!~"} {
		if strings.HasPrefix(rest, long) {
			symbol = long
			break
		}
	}
	key := symbol
	switch symbol {
	case "!=":
		key = "<>"
	case "==":
		key = "="
	case "**":
		key = "^"
	}
	return token{kind: tokenSymbol, at: at, end: at + len(symbol), text: symbol, key: key}, nil
}

func skipBlank(text string, at int) (int, error) {
	for at < len(text) {
		switch rest := text[at:]; {
		case rest[0] == ' ' || rest[0] >= '\t' && rest[0] <= '\r':
			at++
		case strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			at += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return at, Errorf(at, "this comment has no closing */")
			}
			at += len(comment) + len("/**/")
		default:
			return at, nil
		}
	}
	return at, nil
}

func scanQuoted(rest string, at int, kind tokenKind) (token, error) {
	quote, end := rest[:1], 0
	for strings.HasPrefix(rest[end:], quote) {
		length := strings.Index(rest[end+1:], quote)
		if length < 0 {
			return token{}, Errorf(at, "this %s has no closing %s", quote, quote)
		}
		end += length + 2
	}
	if kind == tokenQuotedName && end == 2 {
		return token{}, Errorf(at, `"" is not a name: write an empty string as ''`)
	}
	return token{kind: kind, at: at, end: at + end, text: strings.ReplaceAll(rest[1:end-1], quote+quote, quote)}, nil
}

func scanNumber(rest string, at int) (token, error) {
	digitAt := func(i int) bool { return i < len(rest) && isDigit(rest[i]) }
	oneOfAt := func(i int, set string) bool { return i < len(rest) && strings.IndexByte(set, rest[i]) >= 0 }
	skipDigits := func(i int) int {
		for digitAt(i) || oneOfAt(i, "_") && digitAt(i-1) && digitAt(i+1) {
			i++
		}
		return i
	}
	end := skipDigits(0)
	if oneOfAt(end, ".") {
		end = skipDigits(end + 1)
	}
	if oneOfAt(end, "eE") && (digitAt(end+1) || oneOfAt(end+1, "+-") && digitAt(end+2)) {
		end = skipDigits(end + 2)
	}
	if tail := wordLength(rest[end:]); tail > 0 {
		return token{}, Errorf(at, "%.40s is not a number: put a name that begins with a digit in double quotes", rest[:end+tail])
	}
	return token{kind: tokenNumber, at: at, end: at + end, text: strings.ToLower(strings.ReplaceAll(rest[:end], "_", ""))}, nil
}
