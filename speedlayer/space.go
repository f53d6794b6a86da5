package speedlayer

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/retry"
)

const spacePoll = 100 * time.Millisecond

func (g *generation) room() error { return g.lane.options.Disk.Require(diskspace.ForIndex) }

func lacksRoom(err error) bool {
	return errors.Is(err, diskspace.ErrLow) || errors.Is(err, syscall.ENOSPC)
}

// saveIfRoom is for a save that can wait: the parts stay in memory, and answer from there.
func (g *generation) saveIfRoom() error {
	if err := g.save(); !lacksRoom(err) {
		return err
	}
	return nil
}

// whenRoom repeats work while the disk is too full for it. Queries that give up waiting name that cause.
func (g *generation) whenRoom(ctx context.Context, work func() error) error {
	err := work()
	if !lacksRoom(err) {
		return err
	}
	g.lane.logger.Warn("indexing is paused", "error", err)
	defer g.lane.report(nil)
	for ; lacksRoom(err); err = work() {
		if g.lane.report(err); !retry.Sleep(ctx, spacePoll) {
			return ctx.Err()
		}
	}
	return err
}
