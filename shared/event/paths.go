package event

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/go-faster/jx"
)

// node is a key that some field's path leads to or through. The nodes form a
// tree with the shape of the events, and hold what the last scan found there.
type node struct {
	token
	// Each is the number of the last scan in which this was true of the key.
	seen, repeated, consumed uint64

	// Producers mostly keep their keys in one order, so the scanner first tries
	// the key that came next last time, by comparing its spelling a word at a time.
	next, firstChild *node
	spelling         string // "key":
	head, mask       [2]uint64

	key      string
	field    string // a field whose path ends here
	owned    bool   // a field consumes the value whenever it is present
	parent   *node
	children []*node
	table    []*node // the children by hash: open addressing, at most a quarter full
}

// add returns the nodes where the value at path may be, in order of preference:
// at each level, what is left of the path is a key as it stands before it is split.
func (n *node) add(path string) []*node {
	places := []*node{n.child(path)}
	for depth := 1; depth < MaxDepth; depth++ {
		key, rest, dotted := strings.Cut(path, ".")
		if !dotted {
			break
		}
		n, path = n.child(key), rest
		places = append(places, n.child(path))
	}
	return places
}

func (n *node) child(key string) *node {
	if c := n.find([]byte(key)); c != nil {
		return c
	}
	var w jx.Writer
	w.FieldStart(key)
	c := &node{key: key, parent: n, spelling: string(w.Buf)}
	c.head, c.mask = wordsOf(w.Buf)
	n.children = append(n.children, c)
	if 4*len(n.children) <= len(n.table) {
		n.place(c)
		return c
	}
	n.table = make([]*node, max(16, 2*len(n.table)))
	for _, each := range n.children {
		n.place(each)
	}
	return c
}

func (n *node) place(c *node) {
	at := hashKey([]byte(c.key))
	for n.table[at&(len(n.table)-1)] != nil {
		at++
	}
	n.table[at&(len(n.table)-1)] = c
}

// find returns the child with the given key, or nil.
func (n *node) find(key []byte) *node {
	if len(n.table) == 0 {
		return nil
	}
	for at := hashKey(key); ; at++ {
		if c := n.table[at&(len(n.table)-1)]; c == nil || c.key == string(key) {
			return c
		}
	}
}

// hashKey needs no seed: only declared keys are ever put in a table.
func hashKey(key []byte) int {
	word := uint64(len(key))
	if n := len(key); n >= 8 {
		word += binary.LittleEndian.Uint64(key) + bits.RotateLeft64(binary.LittleEndian.Uint64(key[n-8:]), 29)
	} else if n > 0 {
		word |= uint64(key[0])<<8 | uint64(key[n/2])<<16 | uint64(key[n-1])<<24
	}
	hi, lo := bits.Mul64(word, 0x9e3779b97f4a7c15)
	return int((hi ^ lo) >> 33)
}

// wordsOf returns up to the first 16 bytes of text as two words, and which of their bits those are.
func wordsOf(text []byte) (head, mask [2]uint64) {
	for i, b := range text[:min(len(text), 16)] {
		head[i/8] |= uint64(b) << (i % 8 * 8)
		mask[i/8] |= 0xff << (i % 8 * 8)
	}
	return head, mask
}

// startsWith reports whether text agrees with what wordsOf returned.
func startsWith(text *[16]byte, head, mask *[2]uint64) bool {
	return (binary.LittleEndian.Uint64(text[:])&mask[0]^head[0])|(binary.LittleEndian.Uint64(text[8:])&mask[1]^head[1]) == 0
}
