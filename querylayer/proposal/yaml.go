package proposal

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	plainSQL    = regexp.MustCompile(`^[a-z]+\([\w* ]+\)$`)
	keyword     = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

// scalar spells text so that YAML gives it back as it is, and no variable is read in it.
// The escapes that Go writes for valid UTF-8 are YAML's too.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

// document is YAML text with comments. Whatever comes from a sample enters it through scalar or %q.
type document struct{ strings.Builder }

func (d *document) line(depth int, format string, args ...any) {
	d.WriteString(strings.Repeat("  ", depth))
	fmt.Fprintf(d, format+"\n", args...)
}

func (d *draft) spell(s summary) string {
	var doc document
	doc.line(0, "# Proposed by `millrace init`. After an edit, `millrace check SAMPLE` shows what it gives.")
	doc.line(0, "# A field's type and path, and the time's field, are fixed once the server has started with them.")
	doc.line(0, "datasets:")
	doc.line(1, "%s:", scalar(d.dataset))
	doc.line(2, "# description: What one event is.")
	doc.line(2, "# owner: Whom to ask about it.")
	d.spellTime(&doc)
	if s.key != nil {
		doc.line(2, "# If an event may be sent twice, this counts the first with each %s on a UTC day:", s.key.name)
		doc.line(2, "# dedupe_by: [%s]", scalar(s.key.name))
	}
	d.spellFields(&doc)
	doc.line(0, "\nviews:")
	doc.line(1, "%s:", scalar(s.name))
	doc.line(2, "dataset: %s", scalar(d.dataset))
	doc.line(2, "grain: %s # the time that one stored row covers, from 1s to 1d", s.grain)
	var dimensions []string
	for _, name := range s.dimensions {
		dimensions = append(dimensions, scalar(name))
	}
	doc.line(2, "dimensions: [%s] # what queries group and filter by", strings.Join(dimensions, ", "))
	doc.line(2, "metrics: # SQL aggregates")
	for _, m := range s.metrics {
		if !plainSQL.MatchString(m.sql) {
			m.sql = scalar(m.sql)
		}
		doc.line(3, "%s: %s", scalar(m.name), m.sql)
	}
	return doc.String()
}

func (d *draft) spellTime(doc *document) {
	for _, note := range d.time.notes {
		doc.line(2, "# %s%s.", strings.ToUpper(note[:1]), note[1:strings.LastIndexByte(note, ';')])
	}
	if d.time.Format == "" && d.time.Timezone == "" {
		doc.line(2, "time: %s # or {field: …, format: …, timezone: …}", scalar(d.time.Path))
		return
	}
	doc.line(2, "time:")
	doc.line(3, "field: %s", scalar(d.time.Path))
	if d.time.Format != "" {
		doc.line(3, "format: %s", scalar(d.time.Format))
	}
	if d.time.Timezone != "" {
		doc.line(3, "timezone: %s", scalar(d.time.Timezone))
	}
}

func (d *draft) spellFields(doc *document) {
	doc.line(2, "fields: # keys that are not declared are kept in _extra, and can be declared later")
	for _, f := range d.fields {
		declaration := f.typ.String()
		if f.name != f.path {
			declaration = fmt.Sprintf("{type: %s, path: %s}", scalar(declaration), scalar(f.path))
		}
		if f.remark != "" {
			declaration += " # " + f.remark
		}
		doc.line(3, "%s: %s", scalar(f.name), declaration)
	}
	for _, f := range d.left[:min(len(d.left), mostFields)] {
		doc.line(3, "# %.200q is left out: %s", f.path, f.remark)
	}
	if d.more {
		doc.line(3, "# The sample has more keys, which fewer events use.")
	}
}
