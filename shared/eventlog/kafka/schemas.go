package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
)

var errOutdated = errors.New("another process has a different schema for this dataset: reload or restart this one with the current configuration")

// Expect lets readers that name their columns go on when another process brings s into force.
// The archiver must still stop: it would drop the fields that it does not know.
func (l *Log) Expect(s schema.Schema) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !hasSchema(l.expected, s) {
		l.expected = append(l.expected, s)
	}
}

// Use makes s this process's schema. It comes into force with the next request or look at the log's end.
func (l *Log) Use(s schema.Schema) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !sameSchema(l.ownSchema(), s) {
		l.later = append(l.later, s)
	}
}

// ownSchema returns this process's schema. The caller holds mu.
func (l *Log) ownSchema() schema.Schema {
	if len(l.later) == 0 {
		return l.Dataset.Schema
	}
	return l.later[len(l.later)-1]
}

func hasSchema(all []schema.Schema, s schema.Schema) bool {
	return slices.ContainsFunc(all, func(other schema.Schema) bool { return sameSchema(other, s) })
}

// checkSchema fails unless this process has had the schema in force or, unless it is to archive, expects it.
func (l *Log) checkSchema(toArchive bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.decodings[len(l.decodings)-1].Schema
	if sameSchema(s, l.Dataset.Schema) || hasSchema(l.later, s) || !toArchive && hasSchema(l.expected, s) {
		return nil
	}
	return errOutdated
}

// declare brings this process's schema into force. The caller holds connecting.
func (l *Log) declare(ctx context.Context, t *topic) error {
	l.mu.Lock()
	s, changes := l.ownSchema(), len(l.later)
	l.mu.Unlock()
	decodings, err := l.notes.registerDecoding(ctx, l.Dataset.Topic, s, func(last string) (eventlog.Cut, error) {
		return l.leave(ctx, last, t)
	})
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.adopt(decodings)
	l.declared = changes
	return nil
}

// comeIntoForce declares a schema that is new since the first contact, and fails while another topic is in force.
func (l *Log) comeIntoForce(ctx context.Context, t *topic) error {
	l.mu.Lock()
	due := l.declared < len(l.later)
	l.mu.Unlock()
	if err := l.checkInForce(ctx); err != nil || !due {
		return err
	}
	if err := l.connecting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.connecting.Release(1)
	return l.declare(ctx, t)
}

// decodingOf returns the id of the newest decoding with a schema.
func (l *Log) decodingOf(s schema.Schema) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range slices.Backward(l.decodings) {
		if sameSchema(d.Schema, s) {
			return d.ID, nil
		}
	}
	return 0, errors.New("the dataset's schema changed before Kafka was first reached: send the request again")
}

// CheckUnchanged fails if reaching Kafka with a dataset's definition would replace the topic or schema in force.
func CheckUnchanged(ctx context.Context, s store.Store, d config.Dataset) error {
	all, err := notesOf(s, d.Name).moreDecodings(ctx, nil)
	if err != nil || len(all) == 0 {
		return err
	}
	if last := all[len(all)-1]; !last.isInForce(d.Topic) || !sameSchema(last.Schema, d.Schema) {
		return fmt.Errorf("the servers read %s with another topic, time or fields", d.Name)
	}
	return nil
}
