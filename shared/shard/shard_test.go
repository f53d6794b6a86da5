package shard_test

import (
	"testing"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/shard"
)

func ownerOf(t *testing.T, day int64, count int) (owner int) {
	owners := 0
	for ordinal := range count {
		if shard.Of(ordinal, count).HasDay(day * calendar.Day) {
			owner, owners = ordinal, owners+1
		}
	}
	if owners != 1 {
		t.Fatalf("of %d shards, %d have day %d", count, owners, day)
	}
	return owner
}

func TestANewShardTakesItsShareAndNothingElseMoves(t *testing.T) {
	const days = 3000
	for count := 2; count <= 8; count++ {
		taken := 0
		for day := range int64(days) {
			if before, after := ownerOf(t, day, count-1), ownerOf(t, day, count); after == count-1 {
				taken++
			} else if after != before {
				t.Fatalf("with %d shards, day %d moves from %d to %d", count, day, before, after)
			}
		}
		if fair := days / count; taken < fair*8/10 || taken > fair*12/10 {
			t.Errorf("the last of %d shards takes %d of %d days", count, taken, days)
		}
	}
}

func TestAGapOrAnOverlapIsNotWhole(t *testing.T) {
	part := func(ordinal int, own string) shard.Coverage {
		c := shard.Coverage{Shard: shard.Of(ordinal, 2)}
		for key, mark := range own {
			c.Add(uint64(key), mark == 'x')
		}
		return c
	}
	for other, want := range map[string]bool{".x.x": true, ".x..": false, "xx.x": false, "xx..": false, ".x.xx": false} {
		if shard.Whole([]shard.Coverage{part(0, "x.x."), part(1, other)}) != want {
			t.Errorf("x.x. and %s: want %v", other, want)
		}
	}
	if shard.Whole([]shard.Coverage{part(0, ""), part(0, "")}) || shard.Whole([]shard.Coverage{part(0, "")}) {
		t.Error("the first shard stands in for the second")
	}
}

func TestParse(t *testing.T) {
	for text, valid := range map[string]bool{"0/1": true, "3/4": true, "2/2": false, "-1/2": false, "1": false, "0/0": false, "0/2x": false, "0/9999": false} {
		if s, err := shard.Parse(text); (err == nil) != valid || valid && s.String() != text {
			t.Errorf("%s gave %v, %v", text, s, err)
		}
	}
}
