package node

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

// others returns the processes that a reload of this one includes: those that its query role calls.
func (n *Node) others() (all []reload.Participant) {
	var addresses []string
	for _, role := range []Role{Batch, Serving, Speed} {
		if !n.runsAny(Query) || n.runsAny(role) {
			continue
		}
		for _, peer := range n.peers[role].Peers() {
			if !slices.Contains(addresses, peer.URL()) {
				addresses, all = append(addresses, peer.URL()), append(all, reload.Remote(peer))
			}
		}
	}
	return all
}

// plan says what a reload would do now. Given an id, it fails unless that is the plan's.
func (n *Node) plan(ctx context.Context, id string) (*reload.Plan, error) {
	plan, err := n.doStep(ctx, reload.PlanStep, id)
	if err != nil {
		return nil, err
	}
	for _, process := range n.others() {
		other, err := process(ctx, reload.PlanStep, plan.ID)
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
	if err := reload.CarryOut(ctx, processes, plan.ID); err != nil {
		return nil, err
	}
	n.options.Logger.Info("reloaded", "plan", plan.ID, "took", time.Since(began))
	plan.Applied = true
	return plan, nil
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
	for _, s := range []reload.Step{reload.PlanStep, reload.PrepareStep, reload.SwitchStep, reload.AbandonStep} {
		route(http.MethodPost, s.Path(), func(c *gin.Context, id string) (*reload.Plan, error) { return n.doStep(c.Request.Context(), s, id) })
	}
}
