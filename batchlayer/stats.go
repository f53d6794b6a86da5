package batchlayer

import (
	"context"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/snapshot"
)

// Stats is what a dataset takes in the store, and how complete its fields are.
type Stats struct {
	Dataset  string       `json:"dataset"`
	Snapshot int64        `json:"snapshot"` // the newest, which Views describes
	Events   int64        `json:"events"`   // that Fields counts: those of master data and those still in the log
	Master   Size         `json:"master"`
	Rejects  Size         `json:"rejects"`
	Views    []ViewSize   `json:"views"`
	Fields   []FieldStats `json:"fields"`
}

// Size sums up Parquet files.
type Size struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	Rows  int64 `json:"rows"`
}

func (s *Size) add(bytes, rows int64) {
	*s = Size{Files: s.Files + 1, Bytes: s.Bytes + bytes, Rows: s.Rows + rows}
}

// ViewSize sums up a view's files in a snapshot.
type ViewSize struct {
	Name string `json:"name"`
	Size
}

// FieldStats counts the events in which a field is null.
type FieldStats struct {
	Name    string      `json:"name"`
	Type    column.Type `json:"type"`
	Nulls   int64       `json:"nulls"`
	Misfits int64       `json:"misfits"` // of Nulls: events older than the field, whose value does not fit its type
}

// Stats measures a dataset. Each file of master data is looked at once in the life of the process.
func (l *Layer) Stats(ctx context.Context, name string) (Stats, error) {
	r, err := l.runner(name)
	if err != nil {
		return Stats{}, err
	}
	events, err := r.Master.Latest(ctx)
	if err != nil {
		return Stats{}, err
	}
	rejects, err := r.Rejects.Latest(ctx)
	if err != nil {
		return Stats{}, err
	}
	newest, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return Stats{}, err
	}
	gaps, unarchived, err := r.countGaps(ctx, events)
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{
		Dataset: name, Snapshot: newest.Number, Master: sizeOfTable(events), Rejects: sizeOfTable(rejects), Views: []ViewSize{}, Fields: []FieldStats{},
	}
	stats.Events = stats.Master.Rows + unarchived
	for _, v := range r.Views {
		stats.Views = append(stats.Views, ViewSize{Name: v.Name, Size: sizeOfView(newest, v.ID)})
	}
	for _, f := range r.Schema.Fields {
		stats.Fields = append(stats.Fields, FieldStats{Name: f.Name, Type: f.Type, Nulls: gaps[f.Name].Nulls, Misfits: gaps[f.Name].Misfits})
	}
	return stats, nil
}

// countGaps counts in a version of master data and in the events past its cut, whose number it returns too.
func (r *runner) countGaps(ctx context.Context, archived *master.Version) (gaps master.Gaps, unarchived int64, err error) {
	fields := r.Schema.Fields
	late, err := schema.Latecomers(ctx, r.Store, r.Name, fields)
	if err != nil {
		return nil, 0, err
	}
	end, err := r.Log.End(ctx)
	if err != nil {
		return nil, 0, err
	}
	if gaps, err = r.Master.Gaps(ctx, archived, late); err != nil {
		return nil, 0, err
	}
	_, err = r.Replay(ctx, archived.Cut, end, eventlog.Selection{Columns: r.Master.GapColumns(fields, late)}, func(b *column.Block) error {
		counted, err := r.Master.GapsOf(b, fields, late)
		gaps.Add(counted)
		unarchived += int64(b.Rows)
		return err
	})
	return gaps, unarchived, err
}

func sizeOfTable(v *master.Version) (size Size) {
	for _, f := range v.Files {
		size.add(f.Size, f.Rows)
	}
	return size
}

func sizeOfView(m *snapshot.Manifest, id string) (size Size) {
	for _, day := range m.Days {
		for _, f := range day.Views[id].Files {
			size.add(f.Size, f.Rows)
		}
	}
	return size
}
