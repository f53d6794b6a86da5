package batchlayer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/batchlayer/mention"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
)

// withheld replaces a text that names a person who was erased.
const withheld = "(erased)"

// account says what an erasure did, and what it could not reach.
func (r *runner) account(ctx context.Context, e *erasure, after *snapshot.Manifest, logKeeps string) error {
	e.Done = []string{
		fmt.Sprintf("%d events and %d rejects are gone from master data and the rejects. Files written anew: %d.", e.Events, e.Rejects, e.FilesRewritten),
		fmt.Sprintf("The views of their days are computed again, and the speed layer is rebuilt, in snapshot %d.", after.Number),
		fmt.Sprintf("%d older snapshots and %d files are deleted, so as_of reaches back to snapshot %d.", e.SnapshotsDeleted, e.FilesDeleted, after.Number),
		"Held loads are rid of the person. The errors of earlier runs, and the groups and values in the history of alerts, are blanked.",
		"Each process empties its caches on seeing that snapshot, or when it next starts.",
	}
	e.Remains = []string{"Backups, older versions of objects in a bucket with versioning, source files, the processes' logs, and events that arrive from now on are out of reach."}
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
	person := mention.Of(e.Values)
	for _, rule := range after.Rules {
		remains(person.InText(rule.Where+" "+rule.Reason), "The text of the rule %s names the person. Withdraw it and erase again to remove that.", rule.ID)
	}
	if person.InText(e.Reason) {
		e.Reason = withheld
	}
	loads, err := r.listLoads(ctx, "")
	if err != nil {
		return err
	}
	for _, l := range loads {
		remains(person.InText(l.ID), "The id of the load that began at %s names the person, and must stay so that a repeat adds nothing.", l.Started.Format(time.RFC3339))
	}
	remains(len(r.Alerts) > 0, "What alerts have sent is out of reach. Messages that wait keep their groups until they are delivered or given up.")
	uncommitted := 0
	for _, l := range loads {
		if l.Staged != nil && !slices.Contains(e.busyLoads, l.ID) {
			uncommitted -= len(l.Staged.Files) + len(l.Staged.Rejects)
		}
	}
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
	remains(uncommitted > 0, "%d files of loads that were being sent, or of failed writes, were not searched. Erase again after such a load; "+
		"housekeeping deletes the others once they are an hour old.", uncommitted)
	return nil
}
