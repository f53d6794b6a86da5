package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/shlex"
)

// TestGuides follows each page as a reader would, in an empty folder, by these rules:
//
//   - A block after a sentence that ends with "`NAME`:" is saved as that file. If a command has written the file, they are compared.
//   - The millrace and curl lines of sh and console blocks are run, and must succeed. `millrace serve &` gets a free port.
//   - Their output is compared with what follows the line in a console block, or follows an sh block in a block without a language.
//     Output that starts with "millrace:" is that of a failure. See [reader.compare] for what may differ.
//   - A block after the comment <!-- not run --> is passed over.
func TestGuides(t *testing.T) {
	const orders = "cmd/millrace/testdata/orders.md" // for pages that take a server for granted
	for _, names := range [][]string{
		{"README.md"},
		{"docs/starting.md"},
		{"docs/changing.md"},
		{"docs/loading.md"},
		{"docs/repair.md"},
		{"docs/lookups.md"},
		{"docs/scheduling.md"},
		{orders, "docs/api.md", "docs/files.md", "docs/queries.md", "docs/sql.md", "docs/catalog.md", "docs/history-api.md"},
	} {
		t.Run(filepath.Base(names[0]), func(t *testing.T) {
			t.Parallel()
			r := reader{T: t, folder: t.TempDir(), began: time.Now(), saved: map[string]bool{}}
			for _, name := range names {
				r.follow(name)
			}
		})
	}
}

// reader follows pages.
type reader struct {
	*testing.T
	folder string
	began  time.Time
	server string // HOST:PORT, once there is one
	saved  map[string]bool
	ids    []string // pairs: as a page has it, and as it came
}

var namesFile = regexp.MustCompile("`([\\w-]+(?:\\.\\w+)+)`:$")

func (r *reader) follow(name string) {
	blocks, commands := readPage(name).blocks, 0
	for i, b := range blocks {
		if strings.HasSuffix(b.before, "<!-- not run -->") {
			continue
		}
		steps := b.steps()
		if file := namesFile.FindStringSubmatch(b.before); file != nil && steps == nil {
			r.save(file[1], b.text)
		}
		if b.language == "sh" && i+1 < len(blocks) && blocks[i+1].language == "" && blocks[i+1].before == "" {
			steps[len(steps)-1].shown = &blocks[i+1].text
		}
		for _, s := range steps {
			got, ran, err := r.carryOut(s.line)
			if !ran {
				continue
			}
			commands++
			if refusal := s.shown != nil && strings.HasPrefix(*s.shown, "millrace:"); refusal != (err != nil) {
				r.Fatalf("%s: %s ended with %v:\n%s", name, s.line, err, got)
			}
			if s.shown != nil && !r.compare(*s.shown, got) {
				r.Fatalf("%s: %s printed\n%s\nbut the page shows\n%s", name, s.line, got, *s.shown)
			}
		}
	}
	if commands == 0 {
		r.Errorf("%s has no command to run", name)
	}
}

func (r *reader) save(name, text string) {
	path := filepath.Join(r.folder, name)
	if written, err := os.ReadFile(path); err == nil && !r.saved[name] && string(written) != text {
		r.Fatalf("%s was written as\n%s\nbut the page shows\n%s", name, written, text)
	}
	saveFile(r.T, path, text)
	r.saved[name] = true
}

// carryOut returns a line's output, or what it said of its failure.
func (r *reader) carryOut(line string) (output string, ran bool, err error) {
	words := must(shlex.Split(strings.NewReplacer(r.ids...).Replace(line)))
	switch {
	case len(words) > 1 && words[0] == "curl":
		output, err = curl(r.Context(), r.folder, r.server, words[1:])
		return output, true, err
	case len(words) < 2 || words[0] != "millrace" || words[1] == "demo": // which has its own test
		return "", false, nil
	case slices.ContainsFunc(words, func(word string) bool { return filepath.IsAbs(word) || strings.Contains(word, "://") }):
		r.Fatalf("%s reaches outside its folder: put <!-- not run --> before its block", line)
	case words[1] == "serve":
		r.serve(slices.DeleteFunc(words[1:], func(word string) bool { return word == "&" }))
		return "", true, nil
	}
	var stdout, stderr bytes.Buffer
	command := r.millrace(words[1:])
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return stderr.String(), true, err
	}
	return stdout.String(), true, nil
}

func (r *reader) millrace(args []string) *exec.Cmd {
	command := exec.CommandContext(r.Context(), must(os.Executable()), args...)
	command.Dir = r.folder
	command.Env = []string{asProgram + "=1", "GORACE=atexit_sleep_ms=0", serverVariable + "=http://" + cmp.Or(r.server, "127.0.0.1:0")}
	return command
}

func (r *reader) serve(args []string) {
	command := r.millrace(append(args, "--listen", "127.0.0.1:0", "--log-format", "json"))
	log := bufio.NewReader(must(command.StderrPipe()))
	must(0, command.Start())
	r.Cleanup(func() { _ = command.Wait() }) // the test's end kills it
	for said := ""; ; {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			r.Fatalf("the server has stopped:\n%s", said)
		}
		var entry struct{ Msg, Address string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "serving" {
			r.server = strings.TrimPrefix(entry.Address, "http://")
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
}

// What differs from one run to the next.
const (
	anyID      = `[0-9a-f]{8}[0-9a-f-]{8,}`
	anyTime    = `\d{4}-\d\d-\d\dT[\d:.]+Z`
	anyMeasure = `(?:\d+m)?[\d.]+(?:m?s| [KM]?i?B)` // a duration, or a size with its unit
)

var varying = regexp.MustCompile(`\b(?:(` + anyID + `)|(` + anyTime + `)|` + anyMeasure + `)\b`)

// compare reports whether output is as a page shows it. They may differ in spacing, in ids, in measures, and in
// times where the output has the present. "…" stands for any text within a line. Later commands get the ids that came.
func (r *reader) compare(shown, got string) bool {
	var pattern strings.Builder
	shown, got = squeeze(shown), squeeze(got)
	examples := varying.FindAllStringSubmatch(shown, -1)
	for i, fixed := range varying.Split(shown, -1) {
		pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(fixed), "…", ".*?"))
		if i < len(examples) {
			pattern.WriteString("(" + anyID + "|" + anyTime + "|" + anyMeasure + ")")
		}
	}
	values := regexp.MustCompile("^" + pattern.String() + "$").FindStringSubmatch(got)
	if values == nil {
		return false
	}
	for i, example := range examples {
		switch value, id, instant := values[i+1], example[1], example[2]; {
		case id != "":
			r.ids = append(r.ids, id, value)
		case instant != "" && instant != value:
			if at, err := time.Parse(time.RFC3339, value); err != nil || at.Before(r.began.Truncate(time.Second)) {
				return false
			}
		}
	}
	return true
}

func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func TestOutputMayDifferOnlyInWhatVaries(t *testing.T) {
	r := reader{began: time.Date(2026, time.April, 1, 0, 0, 0, 0, time.UTC)}
	const shown = "0191b76acee0fc0c  2026-03-01T00:00:00Z  41ms  19.90 …"
	for got, want := range map[string]bool{
		"cc4e39a1cfb1689d 2026-03-01T00:00:00Z 1.5s 19.90 DE":     true,
		"cc4e39a1cfb1689d 2026-04-01T00:00:09Z 1.5s 19.90 DE":     true,
		"cc4e39a1cfb1689d 2026-03-02T00:00:00Z 1.5s 19.90 DE":     false,
		"cc4e39a1cfb1689d 2026-03-01T00:00:00Z 1.5s 19.91 DE":     false,
		"cc4e39a1cfb1689d 2026-03-01T00:00:00Z 1.5s 19.90 DE\nFR": false,
	} {
		if r.compare(shown, got) != want {
			t.Errorf("%q: want %t", got, want)
		}
	}
}
