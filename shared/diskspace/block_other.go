//go:build !linux

package diskspace

import "syscall"

func blockSize(s *syscall.Statfs_t) int64 { return int64(s.Bsize) }
