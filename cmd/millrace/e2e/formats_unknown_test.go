package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/backup"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// Each of these gives a file the version 9, with checksums that match, as a later build would write it.

func laterText(old, replacement string) func([]byte) []byte {
	return func(data []byte) []byte {
		return store.SetChecksum(regexp.MustCompile(old).ReplaceAll(data, []byte(replacement)))
	}
}

func laterFirstByte(data []byte) []byte {
	data[0] = 9
	return store.SetChecksum(data)
}

func laterParquet(file []byte) []byte {
	end := len(file) - 8
	footer := file[end-int(binary.LittleEndian.Uint32(file[end:])) : end]
	valueOf := func(key string) int { return bytes.Index(footer, []byte(key)) + len(key) + 2 }
	footer[valueOf("millrace.version")] = '9'
	sum := valueOf("millrace.footer_crc")
	copy(footer[sum:], fmt.Sprintf("%08x", crc32.ChecksumIEEE(slices.Concat(footer[:sum], footer[sum+8:]))))
	return file
}

func laterFrames(data []byte) []byte {
	return regexp.MustCompile("MRLOG.").ReplaceAll(data, []byte("MRLOG\x09"))
}

func laterKeysFile(data []byte) []byte {
	const header = 1 + 16 + 8 + 8
	data[0] = 9
	binary.LittleEndian.PutUint32(data[header:], crc32.Checksum(data[:header], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// complaints is all that a server has logged and replied.
type complaints struct {
	mu    sync.Mutex
	lines []string
}

func (c *complaints) Write(line []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lines = append(c.lines, string(line))
	return len(line), nil
}

var versionNine = regexp.MustCompile(`(format |reader |v)[\\"]*9\b`)

// name reports whether one complaint has the version, and one of the files.
func (c *complaints) name(files fixture) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.lines, func(line string) bool {
		return versionNine.MatchString(line) && slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool {
			return strings.Contains(line, path.Base(name)) || strings.Contains(name, "master/sales/_delta_log") && strings.Contains(line, "master/sales")
		})
	})
}

// askUntilRefused makes a request, which may wait for what never comes, until the files have been refused.
func (s *server) askUntilRefused(said *complaints, files fixture, request string) {
	parts := strings.SplitN(request, " ", 3)
	ctx, cancel := context.WithCancel(s.t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()
	asking.Go(func() {
		for ctx.Err() == nil && !said.name(files) {
			reply := httptest.NewRecorder()
			s.node.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, parts[0], parts[1], strings.NewReader(parts[2])))
			_, _ = said.Write(reply.Body.Bytes())
		}
	})
	eventually(s.t, "a refusal that names the file and its version", func() bool { return said.name(files) })
}

func refuseUnknownVersions(t *testing.T, frozen fixture) {
	const (
		totals, orders = `POST /v1/query {"view": "totals"}`, `POST /v1/query {"view": "sales"}`
		verify         = "POST " + salesPath + "/verify "
	)
	document := laterText(`"format":\d+,`, `"format":9,`)
	for _, c := range []struct {
		files   string // a pattern for their paths
		later   func([]byte) []byte
		request string // that needs them, if the start does not
	}{
		{`^data/store/master/sales/_delta_log/0+\.json`, laterText(`"minReaderVersion":1`, `"minReaderVersion":9`), totals},
		{`^data/store/master/sales/_delta_log/0+\.json`, laterText(`millrace/v1/`, `millrace/v9/`), totals},
		{`^data/store/master/sales/_date`, laterParquet, verify},
		{`^data/store/rejects/sales/_date`, laterParquet, "GET " + salesPath + "/rejects "},
		{`^data/store/views/sales/`, laterParquet, verify},
		{`^data/store/keys/`, laterFirstByte, verify},
		{`^data/store/snapshots/sales`, document, totals},
		{`^data/store/schemas/sales`, document, totals},
		{`^data/store/epochs/sales`, document, totals},
		{`^data/store/rules/`, document, "GET " + salesPath + "/rules "},
		{`^data/store/loads/sales`, document, "GET " + salesPath + "/loads "},
		{`^data/store/erasures/`, document, "GET " + salesPath + "/erasures "},
		{`^data/store/alerts/`, document, "GET /v1/alerts/bad "},
		{`^data/store/runs/sales`, document, "GET " + salesPath + "/runs "},
		{`^data/store/clocks/sales`, document, "POST " + salesPath + "/housekeeping "},
		{`^data/store/schedules/sales`, document, "GET " + salesPath + " "},
		{`^data/log/sales/.*\.log`, laterFrames, totals},
		{`^data/log/sales/keys/`, laterKeysFile, totals},
		{`^data/log/sales/closed.json`, document, totals},
		{`^kafka/losses/`, document, orders},
		{`^kafka/kafka/orders/marks/`, laterFirstByte, orders},
		{`^kafka/kafka/orders/decodings/`, document, orders},
		{`^kafka/kafka/orders/ends.json`, document, orders},
	} {
		t.Run(c.files, func(t *testing.T) {
			t.Parallel()
			f, later, said := maps.Clone(frozen), fixture{}, new(complaints)
			for name, data := range frozen {
				if regexp.MustCompile(c.files).MatchString(name) {
					later[name] = c.later(slices.Clone(data))
				}
			}
			maps.Copy(f, later)
			var s *server
			yaml, storeFolder := fixtureConfig, "data/store/"
			if len(later.under("kafka/")) > 0 {
				s, yaml, _ = f.kafkaServer(t)
				storeFolder = "kafka/"
			} else {
				s = f.dataServer(t)
			}
			s.store = storetest.Faulty(s.store, func(op, key string) storetest.Fault {
				if (op == storetest.OpPut || op == storetest.OpDelete) && later[storeFolder+key] != nil {
					t.Errorf("the server does a %s of %s", op, key)
				}
				return storetest.Pass
			})
			s.log = said
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("the server said %.3000s", fmt.Sprint(said.lines))
				}
			})
			if err := s.startOnFixtureDay(yaml, 0); err == nil {
				s.askUntilRefused(said, later, c.request)
			} else if fmt.Fprint(said, err); !said.name(later) {
				t.Error("the start failed without naming the file and its version")
			}
			s.stop()
			for name, want := range later.under("data/log/") {
				if got, err := os.ReadFile(filepath.Join(s.dir, "log", name)); !bytes.Equal(got, want) {
					t.Errorf("%s has changed: %v", name, err)
				}
			}
		})
	}

	t.Run("the log's files in the store", func(t *testing.T) {
		keys := frozen.under("data/store/logs/sales/keys/")
		for _, witness := range []bool{true, false} {
			s := newServer(t)
			s.store = frozen.under("data/store/").asStore(t)
			key, later := s.witnessKey(), document(frozen["witness.json"])
			if name := slices.Max(slices.Collect(maps.Keys(keys))); !witness {
				key, later = "logs/sales/keys/"+name, laterKeysFile(slices.Clone(keys[name]))
			}
			must(t, store.PutBytes(t.Context(), s.store, key, later))
			if text := fmt.Sprint(s.startOnFixtureDay(fixtureConfig, 0)); !strings.Contains(text, key) || !versionNine.MatchString(text) {
				t.Errorf("with a later %s, the start gave %s", key, text)
			}
			kept, err := store.ReadAll(t.Context(), s.store, key)
			equal(t, "whether the file is as it was", err == nil && bytes.Equal(kept, later), true)
		}
	})
	t.Run("backup", func(t *testing.T) {
		f, to := frozen.under("backup/"), storetest.NewMemory()
		f["backup.json"] = document(f["backup.json"])
		_, err := backup.Restore(t.Context(), f.asStore(t), to, func(backup.Copied) { t.Error("a file was copied") })
		if !strings.Contains(fmt.Sprint(err), "backup.json: it has format 9") {
			t.Errorf("the restore gave %v", err)
		}
	})
	t.Run("the speed layer is rebuilt", func(t *testing.T) {
		s := frozen.dataServer(t)
		s.changeSpeedState(func(value []byte) []byte {
			state := laterText(`"format":\d+,`, `"format":9,`)(value[8:])
			return append(binary.LittleEndian.AppendUint64(nil, xxh3.Hash(state)), state...)
		})
		witness := filepath.Join(s.speedFolder(), "witness")
		must(t, os.WriteFile(witness, nil, 0o600))
		must(t, s.startOnFixtureDay(fixtureConfig, 0))
		s.expectFromViews(`{"view": "totals"}`, frozenTotals)
		_, err := os.Stat(witness)
		equal(t, "whether its folder was deleted", os.IsNotExist(err), true)
	})
}
