package dedupe

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

// sighting is one event with a key.
type sighting struct {
	hash
	offset int64
	order  uint32
	stream uint32
}

const sightingSize = 32

// Day finds the repeats among a day's events, which read passes in the order
// of master data. It gives save one file of keys for each share of the keys
// that fits the memory, and reads the events once for each.
func (r Rule) Day(events int64, memory int, read func(each func(*column.Block) error) error, save func(data []byte, repeats *column.Block) error) error {
	const perKey = sightingSize + 2*hashSize // with room for the file
	shares := uint64(events*perKey/int64(max(memory, 1<<16))) + 1
	sightings := make([]sighting, 0, uint64(events)/shares*21/20)
	var streams []eventlog.Stream
	for share := range shares {
		sightings = sightings[:0]
		err := read(func(b *column.Block) error {
			at, last := b.Only(eventlog.PositionColumns()).Columns, -1
			for k := range r.keys(b) {
				if own, _ := bits.Mul64(k.lo, shares); own != share { // hi must stay even within a file, as it picks buckets
					continue
				}
				if stream := (eventlog.Stream{Epoch: at[0].Int(k.row), Partition: at[1].Int(k.row)}); last < 0 || streams[last] != stream {
					if last = slices.Index(streams, stream); last < 0 {
						last, streams = len(streams), append(streams, stream)
					}
				}
				sightings = append(sightings, sighting{hash: k.hash, offset: at[2].Int(k.row), order: uint32(len(sightings)), stream: uint32(last)})
			}
			return nil
		})
		if err == nil {
			err = saveShare(sightings, streams, save)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func saveShare(sightings []sighting, streams []eventlog.Stream, save func([]byte, *column.Block) error) error {
	slices.SortFunc(sightings, func(a, b sighting) int {
		if a.hash != b.hash {
			return a.compare(b.hash)
		}
		return cmp.Compare(a.order, b.order)
	})
	repeats, firsts := column.NewBlock(eventlog.PositionFields()), sightings[:0]
	for _, s := range sightings {
		if len(firsts) == 0 || firsts[len(firsts)-1].hash != s.hash {
			firsts = append(firsts, s)
			continue
		}
		for i, x := range []int64{streams[s.stream].Epoch, streams[s.stream].Partition, s.offset} {
			repeats.Columns[i].AppendInt(x)
		}
		repeats.Rows++
	}
	data := bytes.NewBuffer(make([]byte, 0, len(firsts)*hashSize+repeats.Size()))
	err := writeFile(data, repeats, int64(len(firsts)), func(yield func(hash) bool) {
		for _, s := range firsts {
			if !yield(s.hash) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	return save(data.Bytes(), repeats)
}
