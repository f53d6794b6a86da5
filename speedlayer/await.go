package speedlayer

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
)

// gap is what keeps a generation from an exact answer: as the cause of a refusal, and as what a stale answer lacks.
type gap struct{ cause, missing string }

// gapTo returns the zero gap if the generation has the events before end, and so many commits of loads. The caller holds mu.
func (g *generation) gapTo(end eventlog.Cut, loads int64) gap {
	switch behind := g.state.Cut.Behind(end); {
	case behind > 0:
		return gap{
			fmt.Sprintf("it is %d events behind the log", behind),
			fmt.Sprintf("up to %d of the newest events, which the speed layer has not indexed", behind),
		}
	case g.midRequest || !g.hasLoads(loads):
		return gap{"it has yet to index all of a request or a load", "part of a request or a load, which the speed layer is indexing"}
	case g.lane.options.Replica && g.passedOver():
		return gap{"it is catching up with the other replicas", "perhaps the newest rules or loads, which the speed layer has yet to take up"}
	}
	return gap{}
}

// lockAt returns the current generation once it has reached end, settled and
// locked. After patience it settles for a gap if stale allows. The caller unlocks
// the generation and, when done with it, calls its users.Done.
func (l *lane) lockAt(ctx context.Context, end eventlog.Cut, patience time.Duration, stale bool) (*generation, gap, error) {
	deadline, loads := time.After(patience), l.Master.LoadsSeen()
	for late := patience == 0; ; {
		changed, lacking := l.changed.Next(), gap{cause: "it is starting"}
		if g := l.hold(); g != nil {
			late = g.lockBetweenRequests(ctx, deadline, late)
			found, redefined := g.gapTo(end, loads), l.CheckDedupe(g.snapshot)
			if redefined == nil && g.settled && g.running() && (found == gap{} || late && stale) {
				return g, found, nil
			}
			g.mu.Unlock()
			g.users.Done()
			if late && redefined != nil {
				return nil, found, redefined
			} else if found != (gap{}) {
				lacking = found
			}
		}
		if late {
			return nil, lacking, l.refusal(lacking.cause)
		}
		select {
		case <-changed:
		case <-deadline:
			late = true
		case <-ctx.Done():
			return nil, lacking, ctx.Err()
		}
	}
}

func (l *lane) refusal(cause string) error {
	if trouble := l.lastTrouble(); trouble != nil {
		cause += fmt.Sprintf(" (its last error: %v)", trouble)
	}
	return problem.Unavailable("the speed layer cannot answer for %s, as %s: try again, or set allow_stale", l.Name, cause)
}

// lockBetweenRequests locks mu. Unless it is late, it first waits for the end of a
// request that is partly indexed. It returns whether it is late now.
func (g *generation) lockBetweenRequests(ctx context.Context, deadline <-chan time.Time, late bool) bool {
	if !late {
		select {
		case g.gate <- struct{}{}:
			defer func() { <-g.gate }()
		case <-deadline:
			late = true
		case <-ctx.Done():
		}
	}
	g.mu.Lock()
	return late
}
