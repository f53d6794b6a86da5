package expr

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/rivo/uniseg"

	"github.com/millrace/millrace/shared/column"
)

func stringFunctions() family {
	return family{
		"||":                 arity(2, 2, concatenate),
		"concat":             arity(1, math.MaxInt, concat),
		"concat_ws":          arity(2, math.MaxInt, concatWithSeparator),
		"lower lcase":        overloads(recase(strings.ToLower, 'A')),
		"upper ucase":        overloads(recase(upper, 'a')),
		"strlen":             overloads(pure1(func(s string) int64 { return int64(len(s)) })),
		"starts_with prefix": overloads(pure2(strings.HasPrefix)),
		"ends_with suffix":   overloads(pure2(strings.HasSuffix)),
		"strpos instr":       overloads(pure2(position)),
		"trim":               trimmer(strings.TrimFunc, strings.Trim),
		"ltrim":              trimmer(strings.TrimLeftFunc, strings.TrimLeft),
		"rtrim":              trimmer(strings.TrimRightFunc, strings.TrimRight),
		"substring substr":   overloads(try3(substring), try2(func(s string, start int64) (string, error) { return substring(s, start, math.MaxUint32) })),
		"left":               overloads(pure2(left)),
		"right":              overloads(pure2(right)),
		"lpad":               overloads(try3(padder(func(s, padding string) string { return padding + s }))),
		"rpad":               overloads(try3(padder(func(s, padding string) string { return s + padding }))),
		"replace":            overloads(try3(replace)),
		"repeat":             overloads(try2(repeat)),
		"reverse":            overloads(pure1(reverse)),
		"split_part":         overloads(pure3(splitPart)),
		"ascii":              overloads(pure1(firstCodePoint).giving(integerType)),
		"chr":                overloads(try1(character)),
		"md5":                overloads(pure1(func(s string) string { sum := md5.Sum([]byte(s)); return hex.EncodeToString(sum[:]) })),
		"sha256":             overloads(pure1(func(s string) string { sum := sha256.Sum256([]byte(s)); return hex.EncodeToString(sum[:]) })),
	}
}

func hasList(args []*node) bool {
	return slices.ContainsFunc(args, func(arg *node) bool { return arg.t.List })
}

func concatenate(c *call) *node {
	if hasList(c.args) {
		return joinLists(c, true)
	}
	joining := pure2(func(a, b string) string { return a + b })
	joining.kernel = func(in batch) (*column.Vector, error) {
		var joined []byte // each row's, until the next
		a, b := in.args[0], in.args[1]
		aMask, bMask := stride(a.Len()), stride(b.Len())
		return build(in, in.nulls(), func(row int) (string, error) {
			joined = append(append(joined[:0], a.Bytes(row&aMask)...), b.Bytes(row&bMask)...)
			return unsafecast.String(joined), nil
		})
	}
	return c.use(joining)
}

func (c *call) argsAsText() []*node {
	args := make([]*node, len(c.args))
	for i, arg := range c.args {
		args[i] = c.cast(arg.at, arg, stringType)
	}
	return args
}

func concat(c *call) *node {
	if hasList(c.args) {
		return joinLists(c, false)
	}
	return c.apply(stringType, rowwise(func(args []cell) (string, error) { return joinText(args, nil) }), c.argsAsText()...)
}

func concatWithSeparator(c *call) *node {
	if hasList(c.args) {
		return c.refuse()
	}
	return c.apply(stringType, rowwise(func(args []cell) (string, error) {
		if args[0].null() {
			return "", errNull
		}
		return joinText(args[1:], args[0].v.Bytes(args[0].row))
	}), c.argsAsText()...)
}

// joinText joins the parts that are not null.
func joinText(parts []cell, separator []byte) (string, error) {
	var text strings.Builder
	var before []byte
	for _, part := range parts {
		if part.null() {
			continue
		}
		text.Write(before)
		text.Write(part.v.Bytes(part.row))
		if before = separator; text.Len() > maxValueBytes {
			return "", errTooLong
		}
	}
	return text.String(), nil
}

// recase changes the letter case of texts. If all are ASCII, it flips that of the 26 letters from first on.
func recase(change func(string) string, first byte) overload {
	o := pure1(change)
	each := o.kernel
	o.kernel = func(in batch) (*column.Vector, error) {
		v := in.args[0]
		out := &column.Vector{Type: v.Type, Offsets: v.Offsets, Nulls: in.nulls()}
		if v.Offsets[0] != 0 || !isASCII(v.Data[:v.Offsets[in.rows]]) {
			return each(in)
		}
		out.Data = make([]byte, v.Offsets[in.rows])
		for i, c := range v.Data[:len(out.Data)] {
			out.Data[i] = c ^ byte(bit(c-first < 26))<<5
		}
		return out, nil
	}
	return o
}

func isASCII(text []byte) bool { return asciiPrefix(unsafecast.String(text)) == len(text) }

func asciiPrefix(s string) (size int) {
	for size+8 <= len(s) && binary.LittleEndian.Uint64([]byte(s[size:size+8]))&0x8080808080808080 == 0 {
		size += 8
	}
	for size < len(s) && s[size] < utf8.RuneSelf {
		size++
	}
	return size
}

func upper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "ẞ") }

func characters(s string) int64 {
	plain := asciiPrefix(s)
	return int64(plain + utf8.RuneCountInString(s[plain:]))
}

func position(s, part string) int64 {
	if at := strings.Index(s, part); at >= 0 {
		return characters(s[:at]) + 1
	}
	return 0
}

func trimmer(byClass func(string, func(rune) bool) string, bySet func(s, set string) string) function {
	isSpace := func(r rune) bool { return unicode.Is(unicode.Zs, r) }
	return overloads(pure1(func(s string) string { return byClass(s, isSpace) }), try2(func(s, set string) (string, error) {
		if len(set) > 1000 { // each character of s is sought among them
			return "", errors.New("the characters to trim may take 1,000 bytes")
		}
		return bySet(s, set), nil
	}))
}

// cut returns the characters [from, to) that s has, counting from 0.
func cut(s string, from, to int64) string {
	offset := func(s string, count int64) int {
		for at := range s {
			if count--; count < 0 {
				return at
			}
		}
		return len(s)
	}
	from = max(from, 0)
	s = s[offset(s, from):]
	return s[:offset(s, max(to, from)-from)]
}

func substring(s string, start, length int64) (string, error) {
	if min(start, length) < -math.MaxUint32-1 || max(start, length) > math.MaxUint32 {
		return "", errors.New("the start or length is out of range")
	}
	if start < 0 {
		start += characters(s)
	} else {
		start--
	}
	return cut(s, min(start, start+length), max(start, start+length)), nil
}

func left(s string, count int64) string {
	if count < 0 {
		count += characters(s)
	}
	return cut(s, 0, count)
}

func right(s string, count int64) string {
	length := characters(s)
	if count < 0 {
		count = max(count+length, 0)
	}
	return cut(s, length-count, length)
}

func padder(join func(s, padding string) string) func(string, int64, string) (string, error) {
	return func(s string, width int64, fill string) (string, error) {
		missing := max(width, 0) - characters(s)
		switch {
		case missing <= 0:
			return cut(s, 0, width), nil
		case fill == "":
			return "", errors.New("the padding is empty")
		}
		padding, err := repeat(fill, (missing-1)/characters(fill)+1)
		return join(s, cut(padding, 0, missing)), err
	}
}

func replace(s, old, replacement string) (string, error) {
	if old == "" {
		return s, nil
	}
	if growth := len(replacement) - len(old); growth > 0 && strings.Count(s, old)*growth > maxValueBytes {
		return "", errTooLong
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

func repeat(s string, count int64) (string, error) {
	if s != "" && count > int64(maxValueBytes/len(s)) {
		return "", errTooLong
	}
	return strings.Repeat(s, int(max(count, 0))), nil
}

func reverse(s string) string {
	var clusters []string
	for s != "" {
		var cluster string
		cluster, s, _, _ = uniseg.FirstGraphemeClusterInString(s, -1)
		clusters = append(clusters, cluster)
	}
	slices.Reverse(clusters)
	return strings.Join(clusters, "")
}

func splitPart(s, separator string, number int64) string {
	if number > 0 && separator != "" {
		for ; number > 1 && s != ""; number-- {
			_, s, _ = strings.Cut(s, separator)
		}
		s, _, _ = strings.Cut(s, separator)
		return s
	}
	parts := strings.Split(s, separator)
	if i, ok := subscript(number, int64(len(parts))); ok {
		return parts[i]
	}
	return ""
}

func firstCodePoint(s string) int64 {
	for _, r := range s {
		return int64(r)
	}
	return 0
}

func character(code int64) (string, error) {
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return "", errors.New("it is not a Unicode code point")
	}
	return string(rune(code)), nil
}
