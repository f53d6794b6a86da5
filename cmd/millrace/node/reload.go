package node

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

// step is a part of a reload, which each process does for itself.
type step string

const (
	planStep    step = "plan"    // reads the file, and changes nothing
	prepareStep step = "prepare" // makes the next edition ready to answer
	switchStep  step = "switch"  // makes it current
	abandonStep step = "abandon" // ends it
)

// participant does a step towards the definition with an id. Only planStep returns a plan, and it needs no id.
type participant func(ctx context.Context, s step, id string) (*reload.Plan, error)

// others returns the processes that a reload of this one includes: those that its query role calls.
func (n *Node) others() (all []participant) {
	var addresses []string
	for _, role := range []Role{Batch, Serving, Speed} {
		if !n.runsAny(Query) || n.runsAny(role) {
			continue
		}
		for _, peer := range n.peers[role].Peers() {
			if !slices.Contains(addresses, peer.URL()) {
				addresses, all = append(addresses, peer.URL()), append(all, remoteSteps(peer))
			}
		}
	}
	return all
}

// plan says what a reload would do now. Given an id, it fails unless that is the plan's.
func (n *Node) plan(ctx context.Context, id string) (*reload.Plan, error) {
	plan, err := n.doStep(ctx, planStep, id)
	if err != nil {
		return nil, err
	}
	for _, process := range n.others() {
		other, err := process(ctx, planStep, plan.ID)
		if err != nil {
			return nil, err
		}
		plan.Join(other)
	}
	return plan, nil
}

// Reload logs the plan for the configuration file as it is now, and returns it once it is
// carried out. Given an id, it fails unless that is the plan's.
func (n *Node) Reload(ctx context.Context, id string) (*reload.Plan, error) {
	n.revoke(ctx, id)
	if !n.reloading.TryAcquire(1) {
		return nil, problem.New(http.StatusConflict, "another reload is under way: wait for it to end, and try again")
	}
	defer n.reloading.Release(1)
	began := time.Now()
	plan, err := n.plan(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, line := range plan.Lines() {
		n.options.Logger.Info("reload: "+line, "plan", plan.ID)
	}
	// Batch goes first: the others need the views that it builds, and it alone must not meet a schema
	// that it does not know. Otherwise this process goes last, when its queries find all others ready.
	processes := append(n.others(), n.doStep)
	if n.runsAny(Batch) {
		processes = slices.Insert(n.others(), 0, n.doStep)
	}
	if err := carryOut(ctx, processes, plan.ID); err != nil {
		return nil, err
	}
	n.options.Logger.Info("reloaded", "plan", plan.ID, "took", time.Since(began))
	plan.Applied = true
	return plan, nil
}

func carryOut(ctx context.Context, processes []participant, id string) (err error) {
	for i := 0; i < len(processes) && err == nil; i++ {
		_, err = processes[i](ctx, prepareStep, id)
	}
	if err == nil {
		_, err = processes[0](ctx, switchStep, id)
	}
	// What is left is quick, and must be done though the client has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err != nil {
		for _, process := range processes {
			_, _ = process(ctx, abandonStep, id) // an edition that stays prepared only costs work, until the next reload
		}
		return err
	}
	for _, process := range processes[1:] {
		if _, err := process(ctx, switchStep, id); err != nil {
			return problem.Unavailable("only some roles have the new configuration, so reload again: %v", err)
		}
	}
	return nil
}

func (n *Node) reloadRoutes(router gin.IRoutes) {
	route := func(method, path string, do func(c *gin.Context, id string) (*reload.Plan, error)) {
		router.Handle(method, path, params.Handler(func(c *gin.Context) error {
			var given struct {
				Plan string `json:"plan"`
			}
			if err := params.Read(c, &given); err != nil {
				return err
			}
			plan, err := do(c, given.Plan)
			if err == nil {
				c.PureJSON(http.StatusOK, plan)
			}
			return err
		}))
	}
	route(http.MethodGet, "/v1/config/plan", func(c *gin.Context, id string) (*reload.Plan, error) { return n.plan(c.Request.Context(), id) })
	route(http.MethodPost, "/v1/config/reload", func(c *gin.Context, id string) (*reload.Plan, error) { return n.Reload(c.Request.Context(), id) })
	for _, s := range []step{planStep, prepareStep, switchStep, abandonStep} {
		route(http.MethodPost, stepPath(s), func(c *gin.Context, id string) (*reload.Plan, error) { return n.doStep(c.Request.Context(), s, id) })
	}
}

func stepPath(s step) string { return fmt.Sprintf("%sconfig/%s", remote.Prefix, s) }

// remoteSteps returns another process as a participant.
func remoteSteps(peer remote.Peer) participant {
	return func(ctx context.Context, s step, id string) (plan *reload.Plan, err error) {
		reply, err := peer.Post(ctx, stepPath(s)+"?plan="+id, nil)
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
		if err := json.NewDecoder(reply.Body).Decode(&plan); err != nil || s == planStep && plan == nil {
			return nil, problem.Unavailable("cannot read the reply of %s: is it a Millrace server?", peer)
		}
		return plan, nil
	}
}
