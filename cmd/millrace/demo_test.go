package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/problem"
)

func TestEveryCommandThatTheDemoPrintsWorks(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell to paste commands into")
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv(asProgram, "1")
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	printed, stdout := io.Pipe()
	var stderr strings.Builder
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- run(ctx, []string{"demo", "--listen", "127.0.0.1:0"}, stdout, &stderr)
	}()

	var commands []string
	lines := bufio.NewScanner(printed)
	for lines.Scan() && !strings.Contains(lines.Text(), " snapshot ") {
		if command, ok := strings.CutPrefix(lines.Text(), "  "); ok {
			commands = append(commands, command)
		} else if file, ok := strings.CutPrefix(lines.Text(), "Configuration: "); ok {
			must(os.Stat(file))
		}
	}
	if !regexp.MustCompile(`speed +[\d,]+ -> .* batch .* total [\d,]+ \((unchanged|\+\d+ meanwhile)\)`).MatchString(lines.Text()) || len(commands) < 5 {
		t.Errorf("%d commands, and the first run is reported as %q", len(commands), lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	for _, command := range commands {
		t.Run("", func(t *testing.T) { paste(t, command) })
	}

	interrupt()
	if got := <-status; got != 0 || stderr.Len() > 0 {
		t.Errorf("the demo ended with status %d and %q", got, &stderr)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

func paste(t *testing.T, command string) {
	want := `(?s)\n.*\d` // a header, and figures under it
	if strings.HasPrefix(command, "curl ") {
		if _, err := exec.LookPath("curl"); err != nil {
			t.Skip("curl is not installed")
		}
		want = `"accepted":1,|"rows":\[\{"orders":1,"revenue":19.99\}\]`
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir = "/"
	if out, err := shell.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("%s: %v\n%s", command, err, out)
	}
}

func TestTrafficSendsMarkedHistoryOnce(t *testing.T) {
	useServer(t, startNode(t, succeed(t, "traffic --print-config"), nil))
	t.Chdir(t.TempDir())
	const command = "traffic --history 1h --rate 0 --history-marker sent"
	stdout, stderr, status := millrace(t, command)
	var sent int
	if _, err := fmt.Sscan(stdout, &sent); err != nil || status != 0 || sent == 0 {
		t.Fatalf("status %d: %s%s", status, stdout, stderr)
	}
	if stdout, stderr, status = millrace(t, command); status != 0 || stdout != "0 events acknowledged\n" {
		t.Fatalf("status %d at the second start: %s%s", status, stdout, stderr)
	}
	expectOutput(t, "query sales --metrics events --format csv", fmt.Sprintf("events\n%d\n", sent))
}

func TestTrafficCountsOnceThroughFailures(t *testing.T) {
	n := startNode(t, succeed(t, "traffic --print-config"), nil)
	var requests atomic.Int32
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			problem.Write(w, problem.Unavailable("starting"))
		case 2, 3: // stored, but the reply is lost
			n.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			n.ServeHTTP(w, r)
		}
	}))
	stdout, stderr, status := millrace(t, "traffic --history 2d --rate 0")
	var sent int
	if _, err := fmt.Sscan(stdout, &sent); err != nil || status != 0 || sent < 30_000 || sent > 55_000 || !strings.Contains(stderr, "cannot send") || requests.Load() < 4 {
		t.Fatalf("status %d: %s%s", status, stdout, stderr)
	}
	expectOutput(t, "query sales --metrics events --format csv", fmt.Sprintf("events\n%d\n", sent))
	expectOutput(t, "query sales --metrics events --format csv --from now/h+1h", "events\n0\n")
}
