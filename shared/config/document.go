package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of a file. The last two apply with every alias written out.
const (
	maxFileBytes     = 1 << 20
	maxExpandedBytes = 8 << 20
	maxDepth         = 32
)

// parseDocument returns the root of the file's one YAML document.
func parseDocument(file string, data []byte) (*yaml.Node, error) {
	start := Position{file, 1}
	if len(data) > maxFileBytes {
		return nil, start.Errorf("the file is larger than %d MiB; check that it is the configuration", maxFileBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, start.Errorf("cannot read the text: %w; save the file as UTF-8", err)
	}
	roots, err := parseYAML(data)
	switch {
	case err != nil:
		return nil, explainSyntax(file, data, err)
	case len(roots) == 0:
		return nil, start.Errorf("the file is empty; declare a dataset, as in `%s`, or run `millrace demo`", datasetsExample)
	case len(roots) > 1:
		return nil, Position{file, roots[1].Line}.Errorf("a second YAML document starts here; remove the `---` before it")
	}
	budget := maxExpandedBytes
	if excess := findExcess(roots[0], 0, &budget); excess != nil {
		return nil, Position{file, excess.Line}.Errorf(
			"with its aliases written out, the file is nested more than %d deep or is larger than %d MiB; "+
				"use fewer aliases, and none inside its own anchor", maxDepth, maxExpandedBytes>>20)
	}
	return roots[0], nil
}

// parseYAML returns the roots of the documents that are not empty.
func parseYAML(data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
}

// findExcess returns the node at which a walk through aliases passes a limit, or nil.
func findExcess(n *yaml.Node, depth int, budget *int) *yaml.Node {
	const leastNodeBytes = 8
	if *budget -= leastNodeBytes + len(n.Value); *budget < 0 || depth > maxDepth {
		return n
	}
	if n.Alias != nil && findExcess(n.Alias, depth, budget) != nil {
		return n
	}
	for _, child := range n.Content {
		if excess := findExcess(child, depth+1, budget); excess != nil {
			return excess
		}
	}
	return nil
}

var (
	lineOfText  = regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n|$)`)
	anchorName  = regexp.MustCompile(`anchor '.*'`)
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// syntaxRemedies are tried in order on the line at fault and the parser's complaint.
var syntaxRemedies = []struct {
	line, complaint *regexp.Regexp
	remedy          string
}{
	{anything, regexp.MustCompile(`UTF-8|Unicode|control char`), "save the file as UTF-8 text"},
	{regexp.MustCompile(`^ *\t`), anything, "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), anything, "replace this line's no-break spaces with plain ones"},
	{regexp.MustCompile("^```"), anything, "remove the Markdown fence"},
	{anything, regexp.MustCompile(`unknown anchor`), "define the anchor with & above this line, or put the value in quotes"},
	{regexp.MustCompile(`:\s+[*@%\x60]`), anything, "put a value that starts with *, @, % or ` in quotes"},
	{regexp.MustCompile(`:\s*\w+\[\]`), insideBrackets, `inside { }, put a list type in quotes: "string[]"`},
	{regexp.MustCompile(`[^"']\$\{`), insideBrackets, `inside { } or [ ], put a variable in quotes: "${NAME}"`},
	{anything, insideBrackets, "close each { and [, and inside them put SQL and any value with a comma or bracket in double quotes"},
	{anything, regexp.MustCompile(`escape|hexdecimal`), "inside double quotes write \\\\ for a backslash, or use single quotes"},
	{anything, regexp.MustCompile(`end of stream`), "close the quote"},
	{regexp.MustCompile(`:\s+("[^"]*"|'[^']*')\s*[^\s#]`), anything, "a value that starts with a quote must be quoted as a whole; or write it on the next line, after >-"},
	{anything, anything, "line up the keys of one level, follow each with a colon and a space, and put a value that holds `: ` in quotes"},
}

var (
	anything       = regexp.MustCompile(``)
	insideBrackets = regexp.MustCompile(`expected ',' or`)
)

// explainSyntax gives a parser's error a line and a remedy. The parser names no
// line, or that of the enclosing block, so the line at fault is found as the
// first that the file can be cut after and still fail in the same way.
func explainSyntax(file string, data []byte, cause error) error {
	lines := lineOfText.FindAllIndex(data, -1)
	i := sort.Search(len(lines)-1, func(i int) bool {
		start := data[:lines[i][1]]
		_, err := parseYAML(start)
		return err != nil && (err.Error() == cause.Error() || !utf8.Valid(start))
	})
	line := strings.TrimRight(string(data[lines[i][0]:lines[i][1]]), "\r\n")
	complaint := errorPrefix.ReplaceAllString(cause.Error(), "")
	complaint = anchorName.ReplaceAllString(complaint, "anchor") // it may be a password that starts with *
	var remedy string
	for _, known := range syntaxRemedies {
		if remedy = known.remedy; known.line.MatchString(line) && known.complaint.MatchString(complaint) {
			break
		}
	}
	return Position{file, i + 1}.Errorf("cannot read the YAML: %s; %s", complaint, remedy)
}
