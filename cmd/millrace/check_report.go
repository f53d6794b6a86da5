package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/querylayer/trial"
)

func printCheck(out *output, file string, report trial.Report) error {
	w := out.command.OutOrStdout()
	fmt.Fprintf(w, "%s is valid. Datasets: %s. Views: %s.\n", escapeControls(file), listOrNone(report.Datasets), listOrNone(report.Views))
	o := report.Sample
	if o == nil {
		return nil
	}
	fmt.Fprintf(w, "\n%s: %d accepted, %d rejected, %d duplicates", o.Dataset, o.Accepted, o.Rejected, o.Duplicates)
	if o.FirstEvent != nil {
		fmt.Fprintf(w, ", from %s to %s", o.FirstEvent.Format(time.RFC3339), o.LastEvent.Format(time.RFC3339))
	}
	fmt.Fprintln(w)
	for _, v := range o.Views {
		if v.Error != "" {
			continue
		}
		fmt.Fprintf(w, "\nview %s: %d of %d rows\n", v.Name, len(v.Rows), v.TotalRows)
		if err := viewTable(v).write(w); err != nil {
			return err
		}
	}
	listFindings(out, o)
	return nil
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// viewTable ends with the view's total, where it has one.
func viewTable(v trial.ViewRows) (t table) {
	t.rows = make([][]cell, len(v.Rows))
	var total []cell
	for _, c := range v.Columns {
		t.columns = append(t.columns, c.Name)
		for i, row := range v.Rows {
			t.rows[i] = append(t.rows[i], jsonCell(row[c.Name]))
		}
		if value, isMetric := v.Total[c.Name]; isMetric {
			total = append(total, jsonCell(value))
		} else {
			total = append(total, text("(all)"))
		}
	}
	if v.Total != nil {
		t.rows = append(t.rows, total)
	}
	return t
}

func listFindings(out *output, o *trial.Outcome) {
	var rejects, nulls, keys []string
	for _, r := range o.Rejects {
		rejects = append(rejects, fmt.Sprintf("%s:%d: %s", r.File, r.Line, strings.TrimPrefix(r.Field+": "+r.Reason, ": ")))
	}
	for _, f := range o.AlwaysNull {
		if nulls = append(nulls, f.Name); f.Nearest != "" {
			nulls[len(nulls)-1] += fmt.Sprintf(": did you mean `path: %q`?", f.Nearest)
		}
	}
	for _, k := range o.Undeclared {
		keys = append(keys, fmt.Sprintf("%q, in %d of %d events", k.Path, k.Events, o.Accepted))
	}
	out.list(fmt.Sprintf("rejects, %d of %d", len(rejects), o.Rejected), rejects)
	out.list("fields that are always null", nulls)
	out.list("undeclared keys, which are kept in _extra", keys)
	out.list("notes", o.Notes)
}
