package remote

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

const (
	// retrialEvery is how often a replica that has failed is given a copy of a call.
	retrialEvery = time.Second
	retrialLimit = 30 * time.Second
)

// Fleet is the processes of a role: the replicas of each of its shards.
type Fleet struct {
	role   string
	shards [][]*replica
	turns  []atomic.Uint64 // by shard
}

// replica is a process, and what its callers have learned of it.
type replica struct {
	Peer
	failing  atomic.Bool
	retrying sync.Mutex
}

// NewFleet returns the processes at some addresses. They must have the same token and store as c.
func NewFleet(role string, addresses config.Shards, c *config.Config) *Fleet {
	f := &Fleet{role: role, shards: make([][]*replica, len(addresses)), turns: make([]atomic.Uint64, len(addresses))}
	for i, urls := range addresses {
		for _, url := range urls {
			f.shards[i] = append(f.shards[i], &replica{Peer: NewPeer(role, url, c)})
		}
	}
	return f
}

// Peers returns every process.
func (f *Fleet) Peers() (peers []Peer) {
	for _, r := range slices.Concat(f.shards...) {
		peers = append(peers, r.Peer)
	}
	return peers
}

// Close ends idle connections.
func (f *Fleet) Close() (err error) {
	for _, p := range f.Peers() {
		err = errors.Join(err, p.Close())
	}
	return err
}

// inTurn returns the replicas of a shard, with another one first each time.
func (f *Fleet) inTurn(ordinal int) []*replica {
	replicas := f.shards[ordinal]
	first := f.turns[ordinal].Add(1) % uint64(len(replicas))
	return slices.Concat(replicas[first:], replicas[:first])
}

// failOver makes a call that changes nothing to one replica after another, until one can answer.
// Those that have failed come last, until they answer a copy of a call: no query waits to find out.
func failOver[T any](ctx context.Context, replicas []*replica, ask func(context.Context, Peer) (T, error)) (result T, err error) {
	var sound, failing []*replica
	for _, r := range replicas {
		if r.failing.Load() {
			failing = append(failing, r)
		} else {
			sound = append(sound, r)
		}
	}
	var causes []string
	for i, r := range append(sound, failing...) {
		began := time.Now()
		if result, err = ask(ctx, r.Peer); ctx.Err() != nil {
			if time.Since(began) > probeAfter { // it may hang, and callers who leave early would never find out
				r.failing.Store(true)
			}
			return result, err
		}
		if r.failing.Store(fallsShort(result, err)); !unavailable(err) {
			for _, untried := range failing[max(i+1-len(sound), 0):] {
				retrial(ctx, untried, ask)
			}
			return result, err
		}
		if !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
		}
	}
	return result, problem.New(problem.From(err).Status, "%s", strings.Join(causes, "; "))
}

func retrial[T any](ctx context.Context, r *replica, ask func(context.Context, Peer) (T, error)) {
	if !r.retrying.TryLock() {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retrialLimit)
		defer cancel()
		r.failing.Store(fallsShort(ask(ctx, r.Peer)))
		time.AfterFunc(retrialEvery, r.retrying.Unlock)
	}()
}

func unavailable(err error) bool {
	return err != nil && problem.From(err).Status >= http.StatusInternalServerError
}

// fallsShort reports whether another replica should be preferred from now on.
func fallsShort(result any, err error) bool {
	share, _ := result.(partial.Result)
	return unavailable(err) || share.Missing != ""
}

// onEach calls the shards at once, and stops the others when one fails.
func onEach(ctx context.Context, shards int, do func(ctx context.Context, ordinal int) error) error {
	if shards == 1 {
		return do(ctx, 0)
	}
	calls, ctx := errgroup.WithContext(ctx)
	for ordinal := range shards {
		calls.Go(problem.Guard(func() error { return do(ctx, ordinal) }))
	}
	return calls.Wait()
}

// broadcast makes a call to every process. It passes over those that do not answer, if another replica does:
// what they are told of is in the store, where they find it when they are back, or within the grace if they never left.
func (f *Fleet) broadcast(ctx context.Context, method string, args arguments, grace time.Duration) error {
	return onEach(ctx, len(f.shards), func(ctx context.Context, ordinal int) error {
		replicas := f.shards[ordinal]
		var silent atomic.Int64
		return onEach(ctx, len(replicas), func(ctx context.Context, i int) error {
			_, err := call[struct{}](ctx, replicas[i].Peer, method, args)
			if errors.Is(err, errSilent) && silent.Add(1) < int64(len(replicas)) {
				retry.Sleep(ctx, grace)
				return ctx.Err()
			}
			return err
		})
	})
}

// preferred returns the first process that answers or, if none does, the last.
func (f *Fleet) preferred() Peer {
	replicas := f.shards[0]
	for _, r := range replicas[:len(replicas)-1] {
		if r.failing.Load() {
			retrial(context.Background(), r, func(context.Context, Peer) (struct{}, error) { return struct{}{}, r.probe() })
		} else if r.failing.Store(r.probe() != nil); !r.failing.Load() {
			return r.Peer
		}
	}
	last := replicas[len(replicas)-1]
	if len(replicas) > 1 && last.probe() != nil { // one of the others may be back
		if at := slices.IndexFunc(replicas, func(r *replica) bool { return r.probe() == nil }); at >= 0 {
			return replicas[at].Peer
		}
	}
	return last.Peer
}
