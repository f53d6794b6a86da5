package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
)

// The exit statuses that tell a scheduler what became of a run.
const (
	exitFailed      = 3
	exitCanceled    = 4
	exitRunning     = 5
	exitUnreachable = 6

	exitStatuses = `The exit status is 0 if the run succeeded, 3 if it failed, 4 if it was canceled, 5 if it has
not ended, 6 if the server cannot be reached, and 1 for any other error.`
)

// exitError is a failure with an exit status of its own.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

func addTimeoutFlag(command *cobra.Command) *time.Duration {
	return command.Flags().Duration("timeout", 0, "stop waiting after this `DURATION`, such as 30m; the run goes on")
}

// waiter waits for runs of one dataset.
type waiter struct {
	ctx       context.Context
	client    *client.Client
	progress  *progress
	dataset   string
	wasCutOff bool // during the last wait
}

func newWaiter(ctx context.Context, c *client.Client, progress *progress, dataset string, timeout time.Duration) (*waiter, context.CancelFunc) {
	w, stop := &waiter{ctx: ctx, client: c, progress: progress, dataset: dataset}, func() {}
	if timeout > 0 {
		w.ctx, stop = context.WithTimeout(ctx, timeout)
	}
	return w, stop
}

// await returns a run after its handoff, or once it has failed or was canceled.
func (w *waiter) await(id string) (client.Reply[runs.Run], error) {
	watching, stop := context.WithCancel(w.ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { w.watch(watching, id) })
	defer watcher.Wait()
	defer stop()

	w.wasCutOff = false
	reply, err := client.Retry(w.ctx, w.client, func() (client.Reply[runs.Run], error) {
		reply, err := w.client.AwaitRun(w.ctx, w.dataset, id)
		if client.HasStatus(err, http.StatusConflict, http.StatusInternalServerError) { // how the API reports a bad end
			return w.client.Run(w.ctx, w.dataset, id)
		}
		w.wasCutOff = w.wasCutOff || serverAway(err)
		return reply, err
	})
	if err != nil && w.ctx.Err() != nil {
		err = exitError{fmt.Errorf("stopped waiting, but the run goes on: `millrace runs %s %s` shows how it ends", w.dataset, id), exitRunning}
	}
	return reply, err
}

func (w *waiter) watch(ctx context.Context, id string) {
	for retry.Sleep(ctx, min(w.progress.interval, time.Second)) {
		reply, err := w.client.Run(ctx, w.dataset, id)
		run := reply.Value
		switch {
		case err != nil: // the wait reports what goes wrong
		case run.State == runs.Running:
			w.progress.say(fmt.Sprintf("%d of %d days, %s events read", run.DaysComputed, run.DaysPlanned, humanize.Comma(run.EventsRead)))
		case run.State == runs.Succeeded:
			w.progress.say("handing off")
		default:
			w.progress.say(string(run.State))
		}
	}
}

func serverAway(err error) bool {
	return errors.Is(err, client.ErrNoAnswer) || client.HasStatus(err, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

func unreachable(err error) error {
	if serverAway(err) {
		return exitError{err, exitUnreachable}
	}
	return err
}

// reportRun prints a run, and turns its state into the exit status.
func reportRun(out *output, reply client.Reply[runs.Run], err error) error {
	if err != nil {
		return unreachable(err)
	}
	run := reply.Value
	if err := out.printRecord(runTable(run), reply.JSON); err != nil {
		return err
	}
	switch run.State {
	case runs.Succeeded:
		return nil
	case runs.Failed:
		return exitError{fmt.Errorf("the run %s failed, and answers are as they were: %s", run.ID, run.Error), exitFailed}
	case runs.Canceled:
		return exitError{fmt.Errorf("the run %s was canceled", run.ID), exitCanceled}
	}
	return exitError{fmt.Errorf("the run %s is still %s", run.ID, run.State), exitRunning}
}
