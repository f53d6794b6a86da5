package e2e

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// installation is the real binary, with a configuration and a data folder.
type installation struct {
	t      *testing.T
	dir    string
	client *http.Client
}

func install(t *testing.T, yaml string) *installation {
	t.Helper()
	in := &installation{t: t, dir: t.TempDir(), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: patience}}
	t.Cleanup(in.client.CloseIdleConnections)
	must(t, os.WriteFile(filepath.Join(in.dir, "millrace.yaml"), []byte(yaml), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", filepath.Join(in.dir, "millrace"), "..").CombinedOutput(); err != nil {
		t.Fatalf("cannot build millrace: %v\n%s", err, output)
	}
	return in
}

func (in *installation) serveCommand() *exec.Cmd {
	ctx, cancel := withPatience(in.t)
	in.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, filepath.Join(in.dir, "millrace"), "serve", "--listen", "127.0.0.1:0", "--log-format", "json")
	command.Dir = in.dir
	return command
}

// process is a running `millrace serve`.
type process struct {
	*installation
	command *exec.Cmd
	address string
	ended   chan struct{}
}

// launch returns once the process listens. Its warnings go to the test's output.
func (in *installation) launch() *process {
	in.t.Helper()
	p := &process{installation: in, command: in.serveCommand(), ended: make(chan struct{})}
	log, err := p.command.StderrPipe()
	must(in.t, err)
	must(in.t, p.command.Start())
	in.t.Cleanup(func() { p.end(os.Kill) })
	listening := make(chan string, 1)
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			var entry struct{ Level, Msg, Address string }
			if decodeJSON(lines.Bytes(), &entry) != nil || entry.Level != "INFO" {
				in.t.Log(lines.Text())
			} else if entry.Msg == "serving" {
				listening <- entry.Address
			}
		}
		_ = p.command.Wait() // end reports the status
	}()
	select {
	case p.address = <-listening:
	case <-p.ended:
		in.t.Fatalf("the process did not start: %v", p.command.ProcessState)
	}
	return p
}

// end sends a signal, and returns the exit code, which is -1 if a signal ended the process.
func (p *process) end(signal os.Signal) int {
	_ = p.command.Process.Signal(signal) // it may have ended
	<-p.ended
	return p.command.ProcessState.ExitCode()
}

// call returns an error if no whole reply came.
func (p *process) call(method, path, body, key string) (reply, error) {
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.address+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := p.client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return reply{p.t, response.StatusCode, response.Header, data}, err
}

func (p *process) mustCall(method, path, body string) reply {
	p.t.Helper()
	r, err := p.call(method, path, body, "")
	must(p.t, err)
	return r
}
