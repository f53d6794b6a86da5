// Package spark has Apache Spark run tasks in copies of this program.
//
// spark-submit starts driver.py on this machine, which connects to a Unix socket
// in a private folder. Over it go lines of JSON: an opening, and then stages, to
// which the driver answers with a report for each task or one of an error. The
// driver ends the application when the socket closes, so none outlives this process.
package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/shared/config"
)

// Options configures an Application.
type Options struct {
	config.Spark
	Name   string
	Logger *slog.Logger
	// Every task is given both, as JSON. Secret is kept off command lines, environments, properties and the driver's disk.
	Secret, Common any
	// Withhold says which values of variables spark-submit must not inherit.
	Withhold func(value string) bool
}

// Tasks and results are JSON within a string, which the driver passes on unread.
type (
	opening struct {
		Conf   map[string]string `json:"conf"`
		Secret string            `json:"secret"`
		Common string            `json:"common"`
	}
	stage struct {
		Name  string   `json:"name"`
		Tasks []string `json:"tasks"` // none ends the application in good order
	}
	report struct {
		Task   int    `json:"task"`
		Result string `json:"result"`
		Error  string `json:"error"`
	}
)

// Application is a running Spark application. It is not safe for concurrent use.
type Application struct {
	folder  string
	submit  *submission
	driver  net.Conn
	reports *json.Decoder
	busy    bool // with a stage
}

// Start submits an application, which lasts until ctx ends or it is closed.
func Start(ctx context.Context, o Options) (*Application, error) {
	folder, err := os.MkdirTemp("", "millrace-spark-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for Spark's driver: %w", err)
	}
	a := &Application{folder: folder}
	if err := a.start(ctx, o); err != nil {
		a.busy = true
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Application) start(ctx context.Context, o Options) error {
	texts, err := encodeEach([]any{o.Secret, o.Common})
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", filepath.Join(a.folder, "socket"))
	if err != nil {
		return fmt.Errorf("cannot listen for Spark's driver: %w; set TMPDIR to a folder with a short path", err)
	}
	defer listener.Close()
	public, private := divide(o.Conf)
	if a.submit, err = submit(ctx, o, public, a.folder); err != nil {
		return err
	}
	context.AfterFunc(a.submit.life, func() { _ = listener.Close() })
	if a.driver, err = listener.Accept(); err != nil {
		return a.submit.failure()
	}
	// A driver that has ended closes the socket itself, after a last report that must still be read.
	context.AfterFunc(a.submit.wanted, func() { _ = a.driver.Close() })
	a.reports = json.NewDecoder(a.driver)
	a.send(opening{private, texts[0], texts[1]})
	return nil
}

// send leaves a failure to the next read, which may still get its cause.
func (a *Application) send(message any) { _ = json.NewEncoder(a.driver).Encode(message) }

// Run has Spark do some tasks, and calls each once for every one, as its first attempt succeeds.
func (a *Application) Run(name string, tasks []any, each func(task int, result []byte) error) error {
	texts, err := encodeEach(tasks)
	if err != nil || len(tasks) == 0 {
		return err
	}
	a.busy = true
	a.send(stage{name, texts})
	done := make([]bool, len(tasks))
	for left := len(tasks); left > 0; {
		var r report
		switch err := a.reports.Decode(&r); {
		case err != nil:
			return a.submit.failure()
		case r.Error != "":
			return errors.New(r.Error)
		case r.Task < 0 || r.Task >= len(tasks):
			return fmt.Errorf("cannot follow Spark's driver: it reports task %d of %d", r.Task, len(tasks))
		case done[r.Task]:
			continue
		}
		done[r.Task], left = true, left-1
		if err := each(r.Task, []byte(r.Result)); err != nil {
			return err
		}
	}
	a.busy = false
	return nil
}

// Close returns once spark-submit has ended.
func (a *Application) Close() {
	if a.submit != nil {
		if !a.busy {
			a.send(stage{})
			a.submit.linger()
		}
		a.submit.stop()
	}
	_ = os.RemoveAll(a.folder) // it holds no data and no secret
}

func encodeEach(values []any) ([]string, error) {
	texts := make([]string, len(values))
	for i, value := range values {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("cannot encode a task for Spark: %w", err)
		}
		texts[i] = string(data)
	}
	return texts, nil
}
