package diskspace

import (
	"errors"
	"syscall"
)

func measure(dir string) (int64, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(dir, &s); err != nil {
		return 0, err
	}
	if s.Blocks == 0 { // as some network and FUSE file systems say
		return 0, errors.ErrUnsupported
	}
	return int64(s.Bavail) * blockSize(&s), nil
}
