package reload

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/problem"
)

// Step is a part of a reload, which each process does for itself.
type Step string

// The steps.
const (
	PlanStep    Step = "plan"    // reads the file, and changes nothing
	PrepareStep Step = "prepare" // makes the next edition ready to answer
	SwitchStep  Step = "switch"  // makes it current
	AbandonStep Step = "abandon" // ends it
)

// Participant does a step towards the definition with an id. Only PlanStep returns a plan, and it needs no id.
type Participant func(ctx context.Context, s Step, id string) (*Plan, error)

// CarryOut prepares all processes and then switches them, both in order.
func CarryOut(ctx context.Context, processes []Participant, id string) (err error) {
	for i := 0; i < len(processes) && err == nil; i++ {
		_, err = processes[i](ctx, PrepareStep, id)
	}
	if err == nil {
		_, err = processes[0](ctx, SwitchStep, id)
	}
	// What is left is quick, and must be done though the client has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err != nil {
		for _, process := range processes {
			_, _ = process(ctx, AbandonStep, id) // an edition that stays prepared only costs work, until the next reload
		}
		return err
	}
	for _, process := range processes[1:] {
		if _, err := process(ctx, SwitchStep, id); err != nil {
			return problem.Unavailable("only some roles have the new configuration, so reload again: %v", err)
		}
	}
	return nil
}

// Path is where a process takes a step from another.
func (s Step) Path() string { return fmt.Sprintf("%sconfig/%s", remote.Prefix, s) }

// Remote returns another process as a participant.
func Remote(peer remote.Peer) Participant {
	return func(ctx context.Context, s Step, id string) (plan *Plan, err error) {
		reply, err := peer.Post(ctx, s.Path()+"?plan="+id, nil)
		if err != nil {
			return nil, problem.Unavailable("%s does not answer: %v", peer, err)
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			status := reply.StatusCode
			if status != http.StatusConflict && status != http.StatusUnprocessableEntity {
				status = http.StatusServiceUnavailable
			}
			return nil, problem.New(status, "%s: %v", peer, problem.Read(reply))
		}
		if err := json.NewDecoder(reply.Body).Decode(&plan); err != nil || s == PlanStep && plan == nil {
			return nil, problem.Unavailable("cannot read the reply of %s: is it a Millrace server?", peer)
		}
		return plan, nil
	}
}
