package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Serve is the executor's end. It reads an application's Secret and Common and one task, and writes what do makes of them.
//
// Whoever waits for the result keeps in open. Its end cancels the work, which so does not outlive an attempt that Spark has killed.
func Serve[Secret, Common, Task, Result any](ctx context.Context, in io.Reader, out io.Writer, do func(context.Context, Secret, Common, Task) (Result, error)) error {
	var (
		secret Secret
		common Common
		task   Task
	)
	decoder := json.NewDecoder(in)
	for _, into := range []any{&secret, &common, &task} {
		if err := decoder.Decode(into); err != nil {
			return fmt.Errorf("cannot read a task: %w; this command is for Spark's executors, which `batch.executor: spark` sets to work", err)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, in) // an error is an end too
		cancel(errors.New("the executor has given up the task"))
	}()
	result, err := do(ctx, secret, common, task)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(result)
}
