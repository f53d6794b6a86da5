package demo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/cmd/millrace/shell"
)

// suggestions returns shell commands that show what the demo's server can do.
func suggestions(program, server string, o Options) []string {
	curl := "curl "
	if o.Token != "" {
		curl += `-H "Authorization: Bearer $MILLRACE_TOKEN" `
	}
	millrace := func(args string) string {
		if server != o.DefaultServer {
			args += " --server " + shell.Word(server)
		}
		return shell.Word(program) + " " + args
	}
	lateOrder := fmt.Sprintf(`{"at":%q,"action":"order","amount":19.99,"geo":{"country":"IS"}}`,
		time.Now().UTC().AddDate(0, 0, -3).Format(time.RFC3339))
	return []string{
		millrace("query sales --group-by country --order-by -revenue --limit 5"),
		millrace("query sales --from now-7d/d --granularity 1d"),
		millrace("query pages --from now-1h/h --group-by page"),
		curl + shell.Word(server+"/v1/datasets/"+Dataset+"/events") + " -d " + shell.Word(lateOrder),
		curl + shell.Word(server+"/v1/query?view=sales&metrics=orders,revenue&filter.country=IS"),
		millrace("recompute " + Dataset),
		millrace("status"),
	}
}

// program returns a name that runs this very program from any folder. The
// binary of `go run` has a very long path, so it gets a link in the demo's folder.
func program(folder string) string {
	const name = "millrace"
	self, err := os.Executable()
	if err != nil {
		return name
	}
	if installed, err := exec.LookPath(name); err == nil && sameFile(installed, self) {
		return name
	}
	if link := filepath.Join(folder, name); len(link) < len(self) && os.Symlink(self, link) == nil {
		return link
	}
	return self
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
