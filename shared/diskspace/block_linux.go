package diskspace

import "syscall"

// Linux counts in fragments; its Bsize is only the best size for a transfer.
func blockSize(s *syscall.Statfs_t) int64 { return int64(s.Frsize) } //nolint:unconvert // it has 32 bits on some processors
