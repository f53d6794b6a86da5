package e2e

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// spoil flips a bit in, or cuts short, what each matching file has in its first MiB. Badger's end in many zeros.
func spoil(t *testing.T, random *rand.Rand, pattern string, cut bool) {
	t.Helper()
	names, err := filepath.Glob(pattern)
	must(t, err)
	equal(t, "there are files "+pattern, len(names) > 0, true)
	for _, name := range names {
		file, err := os.OpenFile(name, os.O_RDWR, 0)
		must(t, err)
		data, err := io.ReadAll(io.LimitReader(file, 1<<20))
		must(t, err)
		if used := len(bytes.TrimRight(data, "\x00")); used > 0 {
			if at := random.IntN(used); cut {
				err = file.Truncate(int64(at))
			} else {
				_, err = file.WriteAt([]byte{data[at] ^ 1<<random.IntN(8)}, int64(at))
			}
		}
		must(t, errors.Join(err, file.Close()))
	}
}

func TestDamageToTheSpeedLayerChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for kind, pattern := range []string{"*.sst", "*.vlog", "*.mem", "MANIFEST", "KEYREGISTRY", "keys/*"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			yaml := strings.Replace(shop("manual"), "    time:", "    dedupe_by: [items]\n    time:", 1) + tightSpeed
			s, disks, books := newServer(t), newGauge(), new(till)
			files := filepath.Join(s.dir, "speed", "orders", "*", pattern)
			var sent []string
			send := func(lines []string) {
				sent = append(sent, lines...)
				s.ingest("orders", sent...)
				books.audit(s)
			}
			for seed := range setting(t, "MILLRACE_SEEDS", 1) {
				random := rand.New(rand.NewPCG(uint64(setting(t, "MILLRACE_SEED", 1)+seed), uint64(kind)))
				s.wipe()
				sent, *books = nil, till{}
				disks.restart(s, yaml)
				send(books.sellAbroad(100))
				for _, cut := range []bool{false, true} {
					disks.restart(s, yaml) // which saves
					send(books.sell(2))
					if pattern == "*.mem" {
						disks.data.Store(12 << 20) // too little to close Badger, so its files stay as after a kill
					}
					s.stop()
					disks.data.Store(roomyDisk)
					spoil(t, random, files, cut)
					disks.restart(s, yaml)
					send(books.sell(2))

					disks.restart(s, yaml)
					s.awaitReady()
					spoil(t, random, files, cut)
					send(books.sell(2))
				}
			}
		})
	}
}

func TestADamagedLogIsSalvagedAndItsLossAccepted(t *testing.T) {
	t.Parallel()
	yaml := shop("manual") + "batch: {archive: {max_age: 1h}}\n"
	s, books := startServer(t, yaml), new(till)
	requests := [][]string{books.sell(2), books.sell(3), books.sell(4)}
	send := func() {
		for i, lines := range requests {
			s.sendKeyed("abc"[i:i+1], lines).expect(http.StatusOK)
		}
	}
	send()
	books.audit(s)
	s.stop()
	names, err := filepath.Glob(filepath.Join(s.dir, "log", "orders", "*.log"))
	must(t, err)
	data, err := os.ReadFile(names[0])
	must(t, err)
	data[len(data)-60] ^= 1
	must(t, os.WriteFile(names[0], data, 0o600))
	if err := s.start(yaml); err == nil || !strings.Contains(err.Error(), names[0]) {
		t.Fatalf("the start gave %v", err)
	}
	s.salvage(yaml, 4)
	(&till{orders: 5, sold: 15}).audit(s)
	send()
	books.audit(s)
	s.run("orders")
	s.restart(yaml)
	books.audit(s)
}
