package batchlayer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
)

// mention finds any of a person's values, in any letter case.
type mention struct {
	values  map[string]bool
	lengths []int
}

func (e *erasure) mention() mention {
	m := mention{values: map[string]bool{}}
	for _, value := range e.Values {
		value = strings.ToLower(value)
		m.values[value], m.lengths = true, append(m.lengths, len(value))
	}
	slices.Sort(m.lengths)
	m.lengths = slices.Compact(m.lengths)
	return m
}

// inReject looks at the values of a JSON object, under whatever key, and at the words of anything else.
func (m mention) inReject(raw []byte) bool {
	if !utf8.Valid(raw) {
		if decoded, err := charmap.Windows1252.NewDecoder().Bytes(raw); err == nil && m.inReject(decoded) {
			return true
		}
	}
	if !json.Valid(raw) || bytes.TrimSpace(raw)[0] != '{' {
		return m.in(string(raw)) || m.in(escape.ReplaceAllStringFunc(string(raw), unescape))
	}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		text := fmt.Sprint(token)
		if m.values[strings.ToLower(text)] || m.values[strings.ToLower(strings.TrimSpace(text))] || strings.Contains(text, `"`) && m.in(text) { // it may hold JSON
			return true
		}
	}
	return false
}

var escape = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

func unescape(escapes string) (text string) {
	_ = json.Unmarshal([]byte(`"`+escapes+`"`), &text) // the pattern admits only JSON
	return text
}

// in looks for whole words.
func (m mention) in(text string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' }
	text = strings.ToLower(text)
	for start := range text {
		if inWord(utf8.DecodeLastRuneInString(text[:start])) {
			continue
		}
		for _, length := range m.lengths {
			if end := start + length; end <= len(text) && !inWord(utf8.DecodeRuneInString(text[end:])) && m.values[text[start:end]] {
				return true
			}
		}
	}
	return false
}

// otherRejects returns a filter that drops the person's rejects.
func (e *erasure) otherRejects() func(*column.Block) *column.Block {
	mention := e.mention()
	return func(rejects *column.Block) *column.Block {
		var kept []uint32
		for row, raw := 0, rejects.Column(eventlog.RejectRaw); row < rejects.Rows; row++ {
			if !mention.inReject(raw.Bytes(row)) {
				kept = append(kept, uint32(row))
			}
		}
		return rejects.Take(kept)
	}
}

func (r *runner) searchRejects(ctx context.Context, e *erasure) (found matches, err error) {
	version, err := r.Rejects.Latest(ctx)
	others := e.otherRejects()
	for i := 0; err == nil && i < len(version.Files); i++ {
		earlier := found.events
		err = r.Rejects.ReadFile(ctx, version.Files[i], eventlog.Selection{Columns: []string{eventlog.RejectRaw}}, func(b *column.Block) error {
			found.events += int64(b.Rows - others(b).Rows)
			return nil
		})
		if found.events > earlier {
			found.files = append(found.files, version.Files[i])
		}
	}
	return found, err
}

// account says what an erasure did, and what it could not reach.
func (r *runner) account(ctx context.Context, e *erasure, after *snapshot.Manifest, logKeeps string) error {
	e.Done = []string{
		fmt.Sprintf("%d events and %d rejects are gone from master data and the rejects, for which %d files were written anew.", e.Events, e.Rejects, e.FilesRewritten),
		fmt.Sprintf("The views of their days are computed again, and the speed layer is rebuilt, in snapshot %d.", after.Number),
		fmt.Sprintf("%d older snapshots and %d files are deleted, so as_of reaches back to snapshot %d.", e.SnapshotsDeleted, e.FilesDeleted, after.Number),
		"Each process empties its caches on seeing that snapshot, or when it next starts.",
	}
	e.Remains = []string{"Backups, older versions of objects in a bucket with versioning, source files, and events that arrive from now on are out of reach."}
	remains := func(applies bool, format string, args ...any) {
		if applies {
			e.Remains = append(e.Remains, fmt.Sprintf(format, args...))
		}
	}
	remains(logKeeps != "", "%s", logKeeps)
	remains(len(r.twins) > 0, "The same topic is read by %s: erase the person there too.", strings.Join(r.twins, ", "))
	sealed := slices.DeleteFunc(slices.Clone(after.Days), func(day snapshot.Day) bool { return !day.Sealed })
	remains(len(sealed) > 0, "The views of %d days whose raw events have expired cannot be computed again: they still count the person, "+
		"and hold any values that they group by, sample or count distinctly, until the retention of views ends.", len(sealed))
	for _, field := range rules.Lookalikes(e.Field, r.Schema.Fields) {
		remains(true, "Files loaded since %[1]s was declared have a column of that name in %[1]s, not in _extra: if that is the person's, erase by %[1]s too.", field)
	}
	mention := e.mention()
	for _, rule := range after.Rules {
		remains(mention.in(rule.Where+" "+rule.Reason), "The text of the rule %s names the person. Withdraw it and erase again to remove that.", rule.ID)
	}
	remains(mention.in(e.Reason), "The reason given for this erasure names the person.")
	remains(len(r.Alerts) > 0, "Alerts keep the groups of their last 100 messages, under alerts/ in the store, and what they have sent is out of reach.")
	uncommitted := 0
	for _, t := range []*master.Table{r.Master, r.Rejects} {
		infos, err := t.List(ctx)
		if err != nil {
			return err
		}
		version, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		uncommitted += max(len(infos)-len(version.Files), 0)
	}
	remains(uncommitted > 0, "%d files of unfinished loads or of failed writes were not searched. Undo such a load to delete its files; "+
		"housekeeping deletes the others once they are an hour old.", uncommitted)
	return nil
}
