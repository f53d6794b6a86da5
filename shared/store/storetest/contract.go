package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/store"
)

// Contract tests what every store must do. newStore returns an empty store.
func Contract(t *testing.T, newStore func(t *testing.T) store.Store) {
	for name, test := range map[string]func(subject){
		"create and put":     subject.createAndPut,
		"ranged reads":       subject.rangedReads,
		"absent keys":        subject.absentKeys,
		"list":               subject.list,
		"short body":         subject.shortBody,
		"cancelled":          subject.cancelled,
		"racing creates":     subject.racingCreates,
		"atomic replacement": subject.atomicReplacement,
		"racing deletes":     subject.racingDeletes,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, newStore(t)}) })
	}
}

type subject struct {
	t *testing.T
	store.Store
}

func (s subject) create(key, text string) error {
	return s.Create(s.t.Context(), key, strings.NewReader(text), int64(len(text)))
}

func (s subject) put(key, text string) error {
	return store.PutBytes(s.t.Context(), s, key, []byte(text))
}

func (s subject) expect(err, want error) {
	s.t.Helper()
	if !errors.Is(err, want) {
		s.t.Errorf("got error %v, want %v", err, want)
	}
}

func (s subject) expectText(key, want string) {
	s.t.Helper()
	if got, err := store.ReadAll(s.t.Context(), s, key); err != nil || string(got) != want {
		s.t.Errorf("%s holds %q, %v; want %q", key, got, err, want)
	}
}

func (s subject) expectAbsent(key string) {
	s.t.Helper()
	_, err := store.ReadAll(s.t.Context(), s, key)
	s.expect(err, store.ErrNotFound)
}

func (s subject) createAndPut() {
	s.expect(s.create("a/b=1/c", "first"), nil)
	s.expect(s.create("a/b=1/c", "second"), store.ErrExists)
	s.expectText("a/b=1/c", "first")
	s.expect(s.put("a/b=1/c", "new"), nil)
	s.expectText("a/b=1/c", "new")
	s.expect(s.put("empty", ""), nil)
	s.expectText("empty", "")

	used := strings.NewReader("whole")
	_, err := io.ReadAll(used)
	s.expect(err, nil)
	s.expect(s.Put(s.t.Context(), "rewound", used, used.Size()), nil)
	s.expectText("rewound", "whole")
}

func (s subject) rangedReads() {
	s.expect(s.put("digits", "0123456789"), nil)
	object, err := s.Open(s.t.Context(), "digits")
	if err != nil {
		s.t.Fatal(err)
	}
	part := make([]byte, 4)
	if n, err := object.ReadAt(part, 3); err != nil || string(part[:n]) != "3456" || object.Size() != 10 {
		s.t.Errorf("read %q, %v at 3 of %d bytes", part[:n], err, object.Size())
	}
	if n, err := object.ReadAt(part, 8); !errors.Is(err, io.EOF) || string(part[:n]) != "89" {
		s.t.Errorf("read %q, %v across the end", part[:n], err)
	}
	s.expect(object.Close(), nil)
}

func (s subject) absentKeys() {
	s.expect(s.put("a/b", "kept"), nil)
	for _, key := range []string{"x", "x/y", "a", "a/b/c"} {
		s.expectAbsent(key)
		s.expect(s.Delete(s.t.Context(), key), nil)
	}
	s.expectText("a/b", "kept")
	s.expect(s.Delete(s.t.Context(), "a/b"), nil)
	s.expectAbsent("a/b")
	s.expect(s.create("a/b", "again"), nil)
}

func (s subject) list() {
	keys := []string{"a-b", "a.b", "a/b", "a/c.d", "a/c/d", "a/c/e/f", "a0", "ab/c", "b", "c/001.json", "c/002.json", "c/002/a", "c/010"}
	for _, key := range slices.Backward(keys) {
		s.expect(s.put(key, key), nil)
	}
	for _, prefix := range []string{"", "a", "a/", "a/c", "a/c/", "a/b", "a/b/", "a/b/c/", "c/", "c/0", "z/"} {
		for _, after := range append([]string{"", "a", "a/c", "c/002", "z"}, keys...) {
			infos, err := s.List(s.t.Context(), prefix, after)
			s.expect(err, nil)
			var got []string
			for _, info := range infos {
				got = append(got, info.Key)
				if info.Size != int64(len(info.Key)) || time.Since(info.Modified).Abs() > time.Hour {
					s.t.Errorf("wrong size or time: %+v", info)
				}
			}
			want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
				return !strings.HasPrefix(key, prefix) || key <= after
			})
			if !slices.Equal(got, want) {
				s.t.Errorf("List(%q, %q) = %q, want %q", prefix, after, got, want)
			}
		}
	}
}

func (s subject) shortBody() {
	if s.Create(s.t.Context(), "a", strings.NewReader("abc"), 5) == nil || s.Put(s.t.Context(), "a", strings.NewReader("abc"), 5) == nil {
		s.t.Error("a short body was accepted")
	}
	s.expectAbsent("a")
}

func (s subject) cancelled() {
	ctx, cancel := context.WithCancel(s.t.Context())
	cancel()
	s.expect(store.PutBytes(ctx, s, "a", nil), context.Canceled)
	_, err := store.ReadAll(ctx, s, "a")
	s.expect(err, context.Canceled)
	_, err = s.List(ctx, "", "")
	s.expect(err, context.Canceled)
	s.expect(s.Delete(ctx, "a"), context.Canceled)
}

const racers = 4

func race(run func(racer int)) {
	var group sync.WaitGroup
	start := make(chan struct{})
	for racer := range racers {
		group.Go(func() { <-start; run(racer) })
	}
	close(start)
	group.Wait()
}

func (s subject) racingCreates() {
	for round := range 10 {
		key := fmt.Sprintf("race/%d/commit", round)
		winners := make(chan string, racers)
		race(func(racer int) {
			if err := s.create(key, fmt.Sprint(racer)); err == nil {
				winners <- fmt.Sprint(racer)
			} else {
				s.expect(err, store.ErrExists)
			}
		})
		if len(winners) != 1 {
			s.t.Fatalf("%s has %d winners", key, len(winners))
		}
		s.expectText(key, <-winners)
	}
}

func (s subject) atomicReplacement() {
	const size = 1 << 16
	race(func(racer int) {
		for range 10 {
			s.expect(s.put("shared", strings.Repeat(fmt.Sprint(racer), size)), nil)
			data, err := store.ReadAll(s.t.Context(), s, "shared")
			if err != nil || len(data) != size || bytes.Count(data, data[:1]) != size {
				s.t.Errorf("read a mixed or partial object of %d bytes, %v", len(data), err)
			}
		}
	})
}

func (s subject) racingDeletes() {
	race(func(racer int) {
		key := fmt.Sprintf("a/b/c/%d", racer)
		for range 25 {
			s.expect(s.create(key, "x"), nil)
			infos, err := s.List(s.t.Context(), "a/", "")
			if !slices.ContainsFunc(infos, func(info store.Info) bool { return info.Key == key }) {
				s.t.Errorf("%s is not listed: %v", key, err)
			}
			s.expect(s.Delete(s.t.Context(), key), nil)
		}
	})
}
