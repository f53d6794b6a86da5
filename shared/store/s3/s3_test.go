package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/s3"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestFake(t *testing.T) { testServer(t, fake) }

// testServer holds the tests that run on the fake and on the real servers.
func testServer(t *testing.T, empty func(*testing.T) place) {
	t.Run("contract", func(t *testing.T) {
		storetest.Contract(t, func(t *testing.T) store.Store { return empty(t).open(t) })
	})
	for name, test := range map[string]func(*testing.T, place){
		"check":             testCheck,
		"missing bucket":    testMissingBucket,
		"large object":      testLargeObject,
		"lost replies":      testLostReplies,
		"long listing":      testLongListing,
		"two Delta writers": testTwoDeltaWriters,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func create(t *testing.T, s store.Store, key, text string) error {
	return s.Create(t.Context(), key, strings.NewReader(text), int64(len(text)))
}

func expectHeld(t *testing.T, s store.Store, key, want string) {
	t.Helper()
	if got, err := store.ReadAll(t.Context(), s, key); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q, %v; want %.20q", key, got, err, want)
	}
}

func expectKeys(t *testing.T, s store.Store, prefix, after string, want []string) {
	t.Helper()
	infos, err := s.List(t.Context(), prefix, after)
	if err != nil || !slices.EqualFunc(infos, want, func(i store.Info, key string) bool { return i.Key == key }) {
		t.Errorf("listed %d keys, %v; want other keys, %d of them", len(infos), err, len(want))
	}
}

func testCheck(t *testing.T, p place) {
	must(t, p.open(t).Check(t.Context()))
	expectKeys(t, p.open(t), "", "", nil)
}

func testMissingBucket(t *testing.T, p place) {
	p.URL = "s3://not-there-yet"
	_, err := p.open(t).Open(t.Context(), "a")
	expect(t, err, store.ErrUnavailable)
	_, err = p.open(t).List(t.Context(), "", "")
	expect(t, err, store.ErrUnavailable)
}

// The object is past the size at which the library would upload in parts.
func testLargeObject(t *testing.T, p place) {
	s, data := p.open(t), noise(17<<20)
	must(t, s.Create(t.Context(), "large", struct{ io.ReadSeeker }{bytes.NewReader(data)}, int64(len(data))))
	expect(t, s.Create(t.Context(), "large", bytes.NewReader(data[1:]), int64(len(data)-1)), store.ErrExists)
	object, err := s.Open(t.Context(), "large")
	must(t, err)
	var readers sync.WaitGroup
	for _, offset := range []int{0, 4<<20 - 1000, 4<<20 - 1, 4 << 20, 9_000_001, len(data) - 1000, len(data) - 1, len(data), len(data) + 1} {
		readers.Go(func() {
			got, want := make([]byte, 1000), make([]byte, 1000)
			n, err := object.ReadAt(got, int64(offset))
			wantN, wantErr := bytes.NewReader(data).ReadAt(want, int64(offset))
			if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
				t.Errorf("at %d: read %d bytes, %v; want other bytes, %d, %v", offset, n, err, wantN, wantErr)
			}
		})
	}
	readers.Wait()

	slices.Reverse(data)
	must(t, store.PutBytes(t.Context(), s, "large", data))
	if _, err := object.ReadAt(make([]byte, 1), 5<<20); err == nil || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("reading a replaced object gave %v", err)
	}
}

func testLostReplies(t *testing.T, p place) {
	lossy := func() store.Store { return p.behind(t, script(http.MethodPut, exchange.loseReply)).open(t) }
	must(t, create(t, lossy(), "key", "mine"))
	expect(t, create(t, lossy(), "key", "mine"), store.ErrExists)
	expect(t, create(t, lossy(), "key", "theirs"), store.ErrExists)
	expectHeld(t, p.open(t), "key", "mine")
}

// Servers send at most 1000 keys a page.
func testLongListing(t *testing.T, p place) {
	s, keys := p.open(t), make([]string, 1150)
	var writers sync.WaitGroup
	for writer := range 5 {
		writers.Go(func() {
			for i := writer; i < len(keys); i += 5 {
				keys[i] = fmt.Sprintf("t/day=%02d/a b+%04d", i/100, i)
				expect(t, store.PutBytes(t.Context(), s, keys[i], []byte("x")), nil)
			}
		})
	}
	writers.Wait()
	expectKeys(t, s, "t/", "", keys)
	expectKeys(t, s, "t/", keys[20], keys[21:])
	keys = slices.Concat(keys, []string{"t0", "tt/a"})
	must(t, errors.Join(create(t, s, "t0", "x"), create(t, s, "tt/a", "x")))
	expectKeys(t, s, "", "", keys)
	expectKeys(t, s, "t", "", keys)
	expectKeys(t, s, "t/day", "", keys[:1150])
}

// Each writer adds one file for each number that it takes, so a commit that is lost or made twice shows.
func testTwoDeltaWriters(t *testing.T, p place) {
	const commitsEach = 8
	var requests atomic.Int64
	troubled := p.behind(t, func(e exchange) {
		if e.Method != http.MethodPut {
			e.pass()
			return
		}
		steps := []func(exchange){exchange.loseReply, exchange.pass, answer(409, "ConditionalRequestConflict"), exchange.pass, exchange.pass}
		steps[requests.Add(1)%int64(len(steps))](e)
	})
	var acknowledged [2 * commitsEach]string
	var writers sync.WaitGroup
	for writer := range 2 {
		table := delta.Open(troubled.open(t), "table/", "t")
		writers.Go(func() {
			for done := 0; done < commitsEach; {
				base, err := table.Latest(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				path := fmt.Sprintf("_date=2026-03-01/%d-%d.parquet", writer, done)
				state, err := table.Commit(t.Context(), base, delta.Change{
					Fields: []column.Field{{Name: "t", Type: column.Timestamp()}},
					Add:    []delta.File{{Path: path, Day: "2026-03-01", Size: 1, Rows: 1}},
					Txns:   map[string]int64{"count": base.Txns["count"] + 1},
				})
				if err == nil {
					acknowledged[state.Version] = path
					done++
				} else if !errors.Is(err, delta.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	state, err := delta.Open(p.open(t), "table/", "t").Latest(t.Context())
	must(t, err)
	inOrder := slices.EqualFunc(state.Files, acknowledged[:], func(f delta.File, path string) bool { return f.Path == path })
	if !inOrder || state.Version != 2*commitsEach-1 || state.Txns["count"] != 2*commitsEach {
		t.Errorf("the table is %+v, but the writers were told %q", state, acknowledged)
	}
}

func TestOpeningASmallObjectIsOneRequest(t *testing.T) {
	p, text := fake(t), string(noise(1<<20))
	must(t, create(t, p.open(t), "key", text))
	var requests atomic.Int64
	expectHeld(t, p.behind(t, func(e exchange) { requests.Add(1); e.pass() }).open(t), "key", text)
	if requests.Load() != 1 {
		t.Errorf("it took %d requests", requests.Load())
	}
}

func TestKeysStayUnderThePrefix(t *testing.T) {
	p := fake(t)
	p.URL = "s3://millrace/prod"
	for _, key := range []string{"", ".", "../a", "/a", "a//b", "a/"} {
		if create(t, p.open(t), key, "x") == nil {
			t.Errorf("key %q was accepted", key)
		}
	}
	must(t, create(t, p.open(t), "a", "x"))
	p.URL = "s3://millrace/pro"
	expectKeys(t, p.open(t), "", "", nil)
	p.URL = "s3://millrace"
	expectKeys(t, p.open(t), "", "", []string{"prod/a"})
}

func TestKeysAndRegionComeFromTheEnvironment(t *testing.T) {
	p := fake(t)
	if _, err := s3.New(p.Store, func(string) string { return "" }); err == nil || !strings.Contains(err.Error(), "AWS_ACCESS_KEY_ID") {
		t.Errorf("without keys: %v", err)
	}
	if _, err := s3.New(config.Store{URL: "file:///a", Endpoint: p.Endpoint}, fakeKeys); err == nil {
		t.Error("a folder was accepted")
	}
	p.getenv = func(name string) string { return "my-" + name }
	must(t, create(t, p.behind(t, func(e exchange) {
		signature, token := e.Request.Header.Get("Authorization"), e.Request.Header.Get("X-Amz-Security-Token")
		if !strings.Contains(signature, "=my-AWS_ACCESS_KEY_ID/") || !strings.Contains(signature, "/my-AWS_REGION/") || token != "my-AWS_SESSION_TOKEN" {
			t.Errorf("signed with %q and %q", signature, token)
		}
		e.pass()
	}).open(t), "key", "x"))
}
