package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const consoleNotices = "querylayer/console/dist/assets/licenses.txt"

// packageLine gives the name and folder of a package's module, and its own folder. Go's library counts as a module.
const packageLine = `{{if .Standard}}Go|{{context.GOROOT}}|{{.Dir}}{{else if not .Module.Main}}{{.Module}}|{{.Module.Dir}}|{{.Dir}}{{end}}`

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([.-](md|txt|golang|mit|apache|bsd))?$`)

// notices returns the licences and notices of all that a platform's program holds. A module without one is an error.
func notices(platform string) ([]byte, error) {
	listing, err := output(platform, "go", "list", "-deps", "-f", packageLine, program)
	if err != nil {
		return nil, err
	}
	files := map[string]string{"The web console": consoleNotices} // by heading
	licensed := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		parts := strings.Split(strings.TrimSpace(line), "|")
		module, root := parts[0], parts[1]
		found, err := noticesAbove(parts[2], root)
		if err != nil {
			return nil, err
		}
		licensed[module] = licensed[module] || len(found) > 0
		for _, name := range found {
			files[module+": "+strings.TrimPrefix(name, root+"/")] = name
		}
	}
	for module, ok := range licensed {
		if !ok {
			return nil, fmt.Errorf("cannot find the licence of %s: add its file's name to scripts/packager/notices.go, or drop the module", module)
		}
	}
	text := []byte("Millrace includes the following software, under these terms.\n")
	for _, heading := range slices.Sorted(maps.Keys(files)) {
		content, err := os.ReadFile(files[heading])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n======== %s\n\n%s\n", heading, bytes.TrimRight(content, "\r\n"))
	}
	return text, nil
}

// noticesAbove looks in every folder from a package's up to root, since a part of a module may have terms of its own.
func noticesAbove(folder, root string) (found []string, err error) {
	for ; len(folder) >= len(root); folder = filepath.Dir(folder) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && noticeName.MatchString(entry.Name()) {
				found = append(found, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return found, nil
}
