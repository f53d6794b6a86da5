package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

const repository = "../.."

// block is a fenced block of a page.
type block struct {
	before   string // the prose since the last block, without the space around it
	language string
	text     string
}

// page is a Markdown file, as prose and fenced blocks.
type page struct {
	prose  string
	blocks []block
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func readPage(name string) (p page) {
	text, end := string(must(os.ReadFile(filepath.Join(repository, name)))), 0
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{strings.TrimSpace(text[end:at[0]]), text[at[2]:at[3]], text[at[4]:at[5]]})
		p.prose, end = p.prose+text[end:at[0]], at[1]
	}
	p.prose += text[end:]
	return p
}

// manual returns the names of all pages, from the repository's root.
func manual() []string {
	names := []string{"README.md", "CONTRIBUTING.md"}
	for _, path := range must(filepath.Glob(repository + "/docs/*.md")) {
		names = append(names, "docs/"+filepath.Base(path))
	}
	return names
}

// step is a command line, and what a page shows of its output.
type step struct {
	line  string
	shown *string
}

// steps returns the commands of an sh or a console block, and none for any other.
func (b block) steps() (steps []step) {
	text := strings.ReplaceAll(b.text, "\\\n", "")
	switch b.language {
	case "console":
		for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
			line, shown, _ := strings.Cut(exchange, "\n")
			steps = append(steps, step{line, &shown})
		}
	case "sh":
		for _, line := range shellLine.FindAllString(text, -1) {
			steps = append(steps, step{line: line})
		}
	}
	return steps
}

var (
	shellLine = regexp.MustCompile(`(?:#.*|'[^']*'|.)+`) // goes on within single quotes
	codeSpan  = regexp.MustCompile("`([^`\n]+)`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
)

// hasAnchor spells each heading as GitHub does.
func (p page) hasAnchor(anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(p.prose, -1) {
		spelled := strings.Map(func(r rune) rune {
			switch {
			case r == ' ' || r == '-':
				return '-'
			case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
				return unicode.ToLower(r)
			}
			return -1
		}, title[1])
		if spelled == anchor {
			return true
		}
	}
	return false
}

func TestLinksResolve(t *testing.T) {
	links := 0
	for _, name := range manual() {
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(readPage(name).prose, ""), -1) {
			if strings.Contains(found[1], ":") {
				continue
			}
			links++
			path, anchor, _ := strings.Cut(found[1], "#")
			target := name
			if path != "" {
				target = filepath.Join(filepath.Dir(name), path)
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if anchor != "" && !readPage(target).hasAnchor(anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", name, anchor, target)
			}
		}
	}
	if links == 0 {
		t.Error("the manual has no links")
	}
}
