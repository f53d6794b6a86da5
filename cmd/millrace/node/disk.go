package node

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/store"
)

func (n *Node) dataDisk() diskspace.Disk {
	return diskspace.Disk{Name: "the data folder", Dir: n.folder(), Measure: n.options.FreeSpace}
}

// disks returns the data folder's disk, and then that of a folder store elsewhere.
func (n *Node) disks() diskspace.Disks {
	disks := diskspace.Disks{n.dataDisk()}
	if dir, ok := n.options.Config.Store.Folder(); ok && n.usesStore() {
		disks = append(disks, diskspace.Disk{Name: "the store", Dir: dir, Measure: n.options.FreeSpace})
	}
	return disks
}

// checkDisks fails while a role of this process is paused for want of space, or soon will be.
func (n *Node) checkDisks() error {
	var disks diskspace.Disks
	switch {
	case n.runsAny(Batch):
		disks = n.disks()
	case n.runsAny(Speed):
		disks = diskspace.Disks{n.dataDisk()}
	}
	if err := disks.Require(diskspace.Reserve); err != nil {
		return problem.Unavailable("%v", err)
	}
	return nil
}

func (n *Node) measureDisks() {
	for i, disk := range n.disks() {
		n.metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "millrace_disk_free_bytes", Help: "Free space on the disk of the data folder, or of a folder store.",
			ConstLabels: prometheus.Labels{"folder": []string{"data", "store"}[i]},
		}, func() float64 {
			free, err := disk.Free()
			if err != nil {
				return math.NaN()
			}
			return float64(free)
		}))
	}
}

// pauseLoads refuses a load while a disk is under its reserve, and breaks off one that takes it there.
func (n *Node) pauseLoads(c *gin.Context) {
	route, method := c.FullPath(), c.Request.Method
	loads := method == http.MethodPut && strings.HasSuffix(route, "/loads/:id") || method == http.MethodPost && strings.HasSuffix(route, "/rejects/replay")
	if !loads || !n.runsAny(Batch) {
		return
	}
	disks := n.disks()
	if err := disks.Require(diskspace.Reserve); err != nil {
		problem.Write(c.Writer, problem.Unavailable("loads are paused, and nothing was stored: %v", err))
		c.Abort()
		return
	}
	c.Request.Body = sparingBody{c.Request.Body, disks}
}

type sparingBody struct {
	io.ReadCloser
	disks diskspace.Disks
}

func (b sparingBody) Read(into []byte) (int, error) {
	if err := b.disks.Require(diskspace.Reserve); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(into)
}

// smallObject is the size up to which a write is always tried, so that commits and deletions can free space.
const smallObject = 1 << 20

// sparingStore is a folder store whose large writes leave room for one of Badger's that is under way.
type sparingStore struct {
	store.Store
	disk diskspace.Disk
}

func (s sparingStore) admit(key string, size int64) error {
	if size <= smallObject {
		return nil
	}
	if err := s.disk.Require(diskspace.ForStore + size); err != nil {
		return fmt.Errorf("cannot write %s: %w: %w", key, store.ErrUnavailable, err)
	}
	return nil
}

func (s sparingStore) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	if err := s.admit(key, size); err != nil {
		return err
	}
	return s.Store.Create(ctx, key, body, size)
}

func (s sparingStore) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	if err := s.admit(key, size); err != nil {
		return err
	}
	return s.Store.Put(ctx, key, body, size)
}
