// Package fuzztest has the check of memory that all fuzz targets share.
package fuzztest

import (
	"runtime/metrics"
	"testing"
)

const (
	// allowance covers what any input may cost: buffers, pools, and the windows of decompressors.
	allowance = 64 << 20
	perByte   = 4 << 10
)

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// LimitMemory fails the test if, from now to its end, the process allocates out of proportion to an input of size bytes.
func LimitMemory(t *testing.T, size int) {
	before := allocated()
	t.Cleanup(func() {
		if used := allocated() - before; used > allowance+perByte*uint64(size) {
			t.Errorf("an input of %d bytes took %d MiB", size, used>>20)
		}
	})
}
