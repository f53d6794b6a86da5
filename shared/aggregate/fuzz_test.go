package aggregate_test

import (
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/fuzztest"
)

func FuzzMergeStates(f *testing.F) {
	type state struct {
		call   string
		fields []column.Field
	}
	var states []state
	for _, typ := range []column.Type{column.Int(), column.Float(), column.String()} {
		events := randomEvents(columntest.NewGenerator(1), typ, 0, 4)
		for _, call := range callsFor(typ) {
			f.Add(uint8(len(states)), columntest.Body(newSubject(f, call, events.Fields()).over(events).Export()))
			states = append(states, state{call, events.Fields()})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		fuzztest.LimitMemory(t, len(body))
		stored, state := columntest.FromBody(body), states[int(which)%len(states)]
		if stored == nil {
			return
		}
		s := newSubject(t, state.call, state.fields)
		table := s.rollup.NewTable()
		if !slices.Equal(stored.Fields(), s.rollup.Fields()) || table.AddPartial(stored) != nil || table.AddPartial(stored) != nil {
			return
		}
		if answers, err := s.answers(table); err == nil && len(answers) != table.Groups() {
			t.Errorf("%s has %d answers for %d groups", state.call, len(answers), table.Groups())
		}
		if again := s.rollup.NewTable(); again.AddPartial(table.Export()) == nil && again.Groups() != table.Groups() {
			t.Errorf("%s exports %d of %d groups", state.call, again.Groups(), table.Groups())
		}
	})
}
