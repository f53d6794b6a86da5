package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

// TestMain lets the test binary stand in for spark-submit and all that it starts.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "--master" {
		if err := standInForSpark(os.Args[2], os.Args[len(os.Args)-1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	// Under the race detector the stand-in would sleep for a second as it ends. The secrets are for it not to inherit.
	if err := errors.Join(os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"), os.Setenv("AWS_SESSION_TOKEN", ""),
		os.Setenv("WEBHOOK_SECRET", "for-the-webhook-alone")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// submitted is what the stand-in was given.
type submitted struct {
	PID       int
	Args, Env []string
	Opening   struct {
		Conf           map[string]string
		Secret, Common string
	}
	Stages []string // as in map:4
}

// standInForSpark takes the master for "BEHAVIOUR:FILE", and keeps in that file what it was given.
func standInForSpark(master, folder string) error {
	behaviour, record, _ := strings.Cut(master, ":")
	if behaviour == "broken" {
		return errors.New("WARN NativeCodeLoader\nException in thread \"main\" org.apache.spark.SparkException: no such master\n\tat org.apache.spark.Submit")
	}
	link, err := net.Dial("unix", filepath.Join(folder, "socket"))
	if err != nil {
		return err
	}
	in, out, got := json.NewDecoder(link), json.NewEncoder(link), submitted{PID: os.Getpid(), Args: os.Args, Env: os.Environ()}
	if err := in.Decode(&got.Opening); err != nil {
		return err
	}
	for {
		var stage struct {
			Name  string
			Tasks []string
		}
		if err := in.Decode(&stage); err != nil || len(stage.Tasks) == 0 {
			return err
		}
		got.Stages = append(got.Stages, fmt.Sprint(stage.Name, ":", len(stage.Tasks)))
		if err := errors.Join(os.WriteFile(record+".new", []byte(toJSON(got)), 0o600), os.Rename(record+".new", record)); err != nil {
			return err
		}
		if behaviour == "stuck" {
			stage.Tasks = stage.Tasks[:1]
		}
		// Last first, each task is given up once and then done twice. The last report of a stage must be its end.
		for i, task := range slices.Backward(stage.Tasks) {
			input := strings.Join([]string{got.Opening.Secret, got.Opening.Common, task, ""}, "\n")
			_ = node.ServeTask(context.Background(), strings.NewReader(input), io.Discard)
			for attempt := range 2 {
				report := attemptTask(i, input)
				if i > 0 || attempt == 1 {
					if err := out.Encode(report); err != nil {
						return err
					}
				}
			}
		}
	}
}

func attemptTask(number int, input string) object {
	open, closer := io.Pipe()
	defer closer.Close()
	var result bytes.Buffer
	if err := node.ServeTask(context.Background(), io.MultiReader(strings.NewReader(input), open), &result); err != nil {
		return object{"error": err.Error()}
	}
	return object{"task": number, "result": result.String()}
}

// sparkShop is a server whose store is a folder that the stand-in reaches.
type sparkShop struct {
	*server
	yaml string // but for `batch`
}

func startSparkShop(t *testing.T, yaml string, files ...string) sparkShop {
	s := sparkShop{server: newServer(t)}
	for pair := range slices.Chunk(files, 2) {
		s.write(pair[0], pair[1])
	}
	s.yaml = yaml + promptHousekeeping + fmt.Sprintf("store: {url: %q}\n", "file://"+filepath.Join(s.dir, "store"))
	s.serveFile(s.yaml)
	return s
}

func (s sparkShop) write(name, content string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

// onSpark returns the configuration with the stand-in as its executor, and a task for each file.
func (s sparkShop) onSpark(behaviour string) string {
	program, err := os.Executable()
	must(s.t, err)
	return s.yaml + "batch: " + toJSON(object{"executor": "spark", "spark": object{
		"master": behaviour + ":" + filepath.Join(s.dir, "submitted"), "submit": program, "split_above": "1B",
		"conf": object{"spark.executor.cores": 2, "spark.authenticate.secret": "between-spark-nodes", "spark.executor.extraJavaOptions": "-DkeyStorePassword=between-spark-nodes"},
	}}) + "\n"
}

// submitted returns what the last application was given.
func (s sparkShop) submitted() (got submitted) {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, "submitted"))
	must(s.t, err)
	must(s.t, json.Unmarshal(data, &got))
	return got
}

func (s sparkShop) expectStages(want string) {
	s.t.Helper()
	equal(s.t, "the stages", strings.Join(s.submitted().Stages, " "), want)
}
