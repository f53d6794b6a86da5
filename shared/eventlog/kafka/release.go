package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/store"
)

// Release implements eventlog.Log. The topic is its owner's, so nothing is deleted from it.
func (l *Log) Release() (string, error) {
	return "Kafka keeps the records that were sent through the topic until its own retention deletes them, and a replay of the topic would bring them back.", nil
}

// Tidy deletes the files of marks from before the whole one that master data's note goes back to, once that is old enough.
func (l *Log) Tidy(ctx context.Context, age time.Duration) error {
	a, err := l.Archive(ctx)
	if err != nil || a.Note == 0 {
		return err
	}
	chain, err := l.notes.loadMarks(ctx, a.Note, 0)
	if err != nil {
		return err
	}
	whole := a.Note
	for _, m := range chain[:len(chain)-1] {
		whole = m.previous
	}
	infos, err := l.Store.List(ctx, l.notes.prefix+"marks/", "")
	at := slices.IndexFunc(infos, func(info store.Info) bool { return info.Key == l.notes.marksKey(whole) })
	if err != nil || at < 0 || time.Since(infos[at].Modified) < age {
		return err
	}
	for i := 0; i < at && err == nil; i++ { // ids grow, so none of these can still be committed
		err = l.Store.Delete(ctx, infos[i].Key)
	}
	return err
}
