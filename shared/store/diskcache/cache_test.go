package diskcache_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/diskcache"
	"github.com/millrace/millrace/shared/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A remote counts downloads, and calls onRead before each read of one.
type remote struct {
	store.Store
	opens  atomic.Int64
	onRead func(offset int64) error
}

type remoteObject struct {
	store.Object
	remote *remote
}

func (r *remote) Open(ctx context.Context, key string) (store.Object, error) {
	r.opens.Add(1)
	object, err := r.Store.Open(ctx, key)
	return remoteObject{object, r}, err
}

func (o remoteObject) ReadAt(p []byte, offset int64) (int, error) {
	if o.remote.onRead != nil {
		if err := o.remote.onRead(offset); err != nil {
			return 0, err
		}
	}
	return o.Object.ReadAt(p, offset)
}

// A rig is a cache over the files a.parquet, b.parquet and c.parquet, each full of its own letter.
type rig struct {
	t      *testing.T
	remote *remote
	cache  *diskcache.Cache
	dir    string
	size   int
	budget int64
}

func newRig(t *testing.T, size int, budget int64) *rig {
	r := &rig{t: t, remote: &remote{Store: storetest.NewMemory()}, dir: filepath.Join(t.TempDir(), "cache"), size: size, budget: budget}
	for _, letter := range "abc" {
		must(t, store.PutBytes(t.Context(), r.remote, string(letter)+".parquet", r.content(letter)))
	}
	r.restart()
	return r
}

func (r *rig) content(letter rune) []byte { return []byte(strings.Repeat(string(letter), r.size)) }

func (r *rig) restart() {
	var err error
	r.cache, err = diskcache.New(r.remote, r.dir, r.budget)
	must(r.t, err)
}

func (r *rig) read(letter rune) {
	r.t.Helper()
	if got, err := store.ReadAll(r.t.Context(), r.cache, string(letter)+".parquet"); err != nil || string(got) != string(r.content(letter)) {
		r.t.Errorf("read %c as %.20q, %v", letter, got, err)
	}
}

// expect reads files in turn, and checks which were downloaded and that the budget holds.
func (r *rig) expect(letters, wantDownloads string) {
	r.t.Helper()
	var downloads string
	for _, letter := range letters {
		before := r.remote.opens.Load()
		r.read(letter)
		downloads += strings.Repeat(string(letter), int(r.remote.opens.Load()-before))
	}
	var used int64
	for _, name := range r.files() {
		info, err := os.Stat(name)
		must(r.t, err)
		used += info.Size()
	}
	if downloads != wantDownloads || used > r.budget {
		r.t.Errorf("reading %q downloaded %q and left %d bytes; want %q and at most %d", letters, downloads, used, wantDownloads, r.budget)
	}
}

func (r *rig) files() []string {
	names, err := filepath.Glob(filepath.Join(r.dir, "*"))
	must(r.t, err)
	return names
}

func TestClearLeavesNoCopy(t *testing.T) {
	r := newRig(t, 100, 1000)
	r.expect("ab", "ab")
	r.restart()
	r.expect("ac", "c")
	must(t, r.cache.Clear())
	if left := r.files(); len(left) > 0 {
		t.Errorf("the folder still has %v", left)
	}
	r.expect("abcabc", "abc")
}

func TestAReadCanBypassTheCopy(t *testing.T) {
	r := newRig(t, 100, 1000)
	r.expect("a", "a")
	must(t, store.PutBytes(t.Context(), r.remote, "a.parquet", []byte("damaged")))
	if got, err := store.ReadAll(store.WithoutCache(t.Context()), r.cache, "a.parquet"); err != nil || string(got) != "damaged" {
		t.Errorf("read %.20q, %v", got, err)
	}
}

// dataFiles makes every key that of a data file.
type dataFiles struct{ store.Store }

func (d dataFiles) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return d.Store.Create(ctx, key+".parquet", body, size)
}

func (d dataFiles) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return d.Store.Put(ctx, key+".parquet", body, size)
}

func (d dataFiles) Open(ctx context.Context, key string) (store.Object, error) {
	return d.Store.Open(ctx, key+".parquet")
}

func (d dataFiles) Delete(ctx context.Context, key string) error {
	return d.Store.Delete(ctx, key+".parquet")
}

func (d dataFiles) List(ctx context.Context, prefix, after string) ([]store.Info, error) {
	infos, err := d.Store.List(ctx, prefix, "")
	for i := range infos {
		infos[i].Key = strings.TrimSuffix(infos[i].Key, ".parquet")
	}
	slices.SortFunc(infos, func(a, b store.Info) int { return strings.Compare(a.Key, b.Key) })
	return slices.DeleteFunc(infos, func(i store.Info) bool { return i.Key <= after }), err
}

func TestCacheKeepsTheContract(t *testing.T) {
	cache := func(t *testing.T, budget int64) store.Store {
		s, err := diskcache.New(storetest.NewMemory(), t.TempDir(), budget)
		must(t, err)
		return s
	}
	storetest.Contract(t, func(t *testing.T) store.Store { return cache(t, 1<<20) })
	for _, budget := range []int64{40, 1 << 20} {
		storetest.Contract(t, func(t *testing.T) store.Store { return dataFiles{cache(t, budget)} })
	}
}

func TestOnlyDataFilesAreCopied(t *testing.T) {
	r := newRig(t, 1000, 1<<20)
	for _, key := range []string{"a.json", "_delta_log/1.checkpoint.parquet", "t/_delta_log/1.checkpoint.parquet"} {
		must(t, store.PutBytes(t.Context(), r.cache, key, []byte("x")))
		_, err := store.ReadAll(t.Context(), r.cache, key)
		must(t, err)
	}
	must(t, store.PutBytes(t.Context(), r.cache, "d.parquet", r.content('d')))
	r.expect("d", "")
	must(t, r.cache.Delete(t.Context(), "d.parquet"))
	if files := r.files(); len(files) > 0 {
		t.Errorf("kept %v", files)
	}
}

func TestTheLeastRecentlyUsedCopyGoes(t *testing.T) {
	r := newRig(t, 1000, 2500)
	open, err := r.cache.Open(t.Context(), "b.parquet")
	must(t, err)
	defer open.Close()
	r.expect("abacac", "ac")
	last := []byte{0}
	if _, err := open.ReadAt(last, 999); err != nil || last[0] != 'b' {
		t.Errorf("an evicted copy that was open gave %q, %v", last, err)
	}
	r.expect("b", "b")
	r.restart()
	r.expect("bc", "")
	r.budget = 1500
	r.restart()
	r.expect("", "")
	r.budget = 500
	r.restart()
	r.expect("aa", "aa")
}

func TestDamagedCopiesAreFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func(own, other []byte) []byte{
		"a flipped bit":  func(own, _ []byte) []byte { own[500] ^= 1; return own },
		"cut short":      func(own, _ []byte) []byte { return own[:700] },
		"empty":          func(_, _ []byte) []byte { return nil },
		"another file's": func(_, other []byte) []byte { return other },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1000, 2500)
			r.expect("ab", "ab")
			var copies [2][]byte
			for i, file := range r.files() {
				var err error
				copies[i], err = os.ReadFile(file)
				must(t, err)
			}
			for i, file := range r.files() {
				must(t, os.WriteFile(file, damage(copies[i], copies[1-i]), 0o600))
			}
			r.restart()
			r.expect("abab", "ab")
		})
	}
}

func TestACopyCutShortWhileRunningIsFetchedAgain(t *testing.T) {
	r := newRig(t, 1000, 2500)
	r.expect("a", "a")
	must(t, os.Truncate(r.files()[0], 10))
	r.expect("aa", "a")
}

func TestHalfADownloadIsNeverServed(t *testing.T) {
	r := newRig(t, 9<<20, 10<<20)
	killed := t.TempDir()
	r.remote.onRead = func(offset int64) error {
		if offset == 0 {
			return nil
		}
		must(t, os.CopyFS(killed, os.DirFS(r.dir))) // what kill -9 would leave
		return store.ErrUnavailable
	}
	if _, err := r.cache.Open(t.Context(), "a.parquet"); err == nil || len(r.files()) > 0 {
		t.Fatalf("got %v and left %v", err, r.files())
	}
	r.remote.onRead = nil
	r.expect("aa", "a")

	if r.dir = killed; len(r.files()) != 1 {
		t.Fatalf("the download had written %v", r.files())
	}
	stranger := filepath.Join(killed, "notes.txt")
	must(t, os.WriteFile(stranger, nil, 0o600))
	r.restart()
	r.expect("aa", "a")
	_, err := os.Stat(stranger)
	must(t, err)
}

func TestConcurrentOpenersShareADownload(t *testing.T) {
	for _, outcome := range []error{nil, store.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			r, release := newRig(t, 1000, 2500), make(chan struct{})
			r.remote.onRead = func(int64) error { <-release; return outcome }
			var openers sync.WaitGroup
			for range 8 {
				openers.Go(func() {
					if _, err := store.ReadAll(t.Context(), r.cache, "a.parquet"); (err == nil) != (outcome == nil) {
						t.Errorf("got %v, want %v", err, outcome)
					}
				})
			}
			synctest.Wait()
			close(release)
			openers.Wait()
			if r.remote.opens.Load() != 1 {
				t.Errorf("downloaded %d times", r.remote.opens.Load())
			}
		})
	}
}

func TestACancelledDownloadFailsNoOtherOpener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, outcomes := newRig(t, 1000, 2500), make(chan error)
		r.remote.onRead = func(int64) error { return <-outcomes }
		var openers sync.WaitGroup
		openers.Go(func() { _, _ = r.cache.Open(t.Context(), "a.parquet") })
		synctest.Wait()
		openers.Go(func() { r.read('a') })
		synctest.Wait()
		outcomes <- context.Canceled
		close(outcomes)
		openers.Wait()
	})
}

func TestADeletedFolderFillsAgain(t *testing.T) {
	r := newRig(t, 1000, 2500)
	r.expect("ab", "ab")
	must(t, os.RemoveAll(r.dir))
	r.expect("abab", "ab")
}

// A limit on the size of files makes writes fail part way, as a full disk does.
func TestAFullDiskOnlyCostsDownloads(t *testing.T) {
	r := newRig(t, 2<<20, 10<<20)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	putErr := store.PutBytes(t.Context(), r.cache, "d.parquet", r.content('d'))
	r.expect("aad", "aad")
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if putErr != nil || len(r.files()) > 0 {
		t.Errorf("got %v and left %v", putErr, r.files())
	}
	r.expect("aa", "a")
}
