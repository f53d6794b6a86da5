// Package shard divides partitions and days among the processes of a role.
// Who has what follows from the numbers alone, so no process needs to know of the others.
package shard

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"
)

// Most is the most shards that a role may have.
const Most = 1024

// Shard is one of Count, numbered from 0. The zero value is the only one.
type Shard struct {
	Ordinal int `json:"ordinal"`
	Count   int `json:"count"`
}

// Of returns one of count shards.
func Of(ordinal, count int) Shard {
	if count == 1 {
		return Shard{}
	}
	return Shard{ordinal, count}
}

// Parse reads a shard as String spells it.
func Parse(text string) (Shard, error) {
	var ordinal, count int
	_, _ = fmt.Sscanf(text, "%d/%d", &ordinal, &count) // a failure shows below
	if s := Of(ordinal, count); ordinal >= 0 && ordinal < count && count <= Most && s.String() == text {
		return s, nil
	}
	return Shard{}, fmt.Errorf("cannot read %.40q as a shard: write its ordinal, from 0, and the number of shards, up to %d, as in 0/2 and 1/2", text, Most)
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Ordinal, max(s.Count, 1)) }

// HasPartition deals partitions out in turn.
func (s Shard) HasPartition(partition int64) bool {
	return s.Count == 0 || partition%int64(s.Count) == int64(s.Ordinal)
}

// HasDay is by rendezvous hashing, so that a new shard takes days from the others, and no other day moves.
func (s Shard) HasDay(start int64) bool { return s.Count == 0 || s.wins(uint64(start)) }

// HasName is HasDay for what has a name.
func (s Shard) HasName(name string) bool { return s.Count == 0 || s.wins(xxh3.HashString(name)) }

func (s Shard) wins(key uint64) bool {
	own := hash(key, s.Ordinal)
	for other := range s.Count {
		if score := hash(key, other); score > own || score == own && other < s.Ordinal {
			return false
		}
	}
	return true
}

func hash(key uint64, seed int) uint64 {
	var data [8]byte
	binary.LittleEndian.PutUint64(data[:], key)
	return xxh3.HashSeed(data[:], uint64(seed))
}

// Coverage says which of a snapshot's days or streams a part of an answer has, as sums of their hashes.
type Coverage struct {
	Shard Shard  `json:"shard"`
	Own   uint64 `json:"own"`
	All   uint64 `json:"all"`
}

// Add counts a day or a stream, by a number that names it.
func (c *Coverage) Add(key uint64, own bool) {
	h := hash(key, Most)
	if c.All += h; own {
		c.Own += h
	}
}

// Whole reports whether parts, one from each shard in order, have everything exactly once.
func Whole(parts []Coverage) bool {
	var own uint64
	for i, c := range parts {
		if own += c.Own; c.Shard != Of(i, len(parts)) || c.All != parts[0].All {
			return false
		}
	}
	return len(parts) > 0 && own == parts[0].All
}
