package e2e

import (
	"net/http"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// flipLast spoils the one object of a folder of the store near its end.
func (s *server) flipLast(folder string) {
	infos, err := s.store.List(s.t.Context(), folder, "")
	must(s.t, err)
	equal(s.t, "the files in "+folder, len(infos), 1)
	data, err := store.ReadAll(s.t.Context(), s.store, infos[0].Key)
	must(s.t, err)
	data[len(data)-1] ^= 1
	must(s.t, store.PutBytes(s.t.Context(), s.store, infos[0].Key, data))
}

func TestADamagedViewOrFileOfKeysIsComputedAgain(t *testing.T) {
	t.Parallel()
	yaml := rewrite(tillConfig, "    time:", "    dedupe_by: [price]\n    time:")
	first := sale("2024-05-01T10:00:00Z", "a", 1)
	verify := func(s *server) {
		equal(s.t, "the faults", len(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), 1)
	}
	for name, c := range map[string]struct {
		folder string
		meet   func(*server)
	}{
		"a view, by verify":        {"views/", verify},
		"keys, by verify":          {"keys/", verify},
		"keys, by the speed layer": {"keys/", func(s *server) { s.ingest("till", first) }},
		"a view, by a serving role": {"views/", func(s *server) {
			s.stop()
			serving := newServer(s.t)
			serving.store, serving.roles = s.store, []node.Role{node.Serving}
			must(s.t, serving.start(yaml))
			eventually(s.t, "a report", func() bool { return len(s.keysWith(`"value":"views/`)) > 0 })
			s.restart(yaml)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			s.store = storetest.NewMemory()
			must(t, s.start(yaml))
			s.ingest("till", first)
			s.run("till")
			s.flipLast(c.folder)
			c.meet(s)
			eventually(t, "a run", func() bool {
				snapshots, err := s.store.List(t.Context(), "snapshots/till/", "")
				return err == nil && len(snapshots) > 1
			})
			equal(t, "the faults", toJSON(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), "[]")
			s.insist(func() reply { return s.post("/v1/query", `{"view": "takings"}`) })
			s.takings(1, 1)
		})
	}
}

func TestDamagedKeysOfSeveralDaysAreMendedInTurn(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.store = storetest.NewMemory()
	must(t, s.start(rewrite(tillConfig, "    time:", "    dedupe_by: [price]\n    time:")))
	days := []string{"2024-05-01", "2024-05-02"}
	sales := []string{sale(days[0], "a", 1), sale(days[1], "a", 1)}
	s.ingest("till", sales...)
	s.run("till")
	for _, day := range days {
		s.flipLast("keys/till/" + day)
	}
	s.ingest("till", sales...)
	s.insist(func() reply { return s.post("/v1/query", `{"view": "takings"}`) })
	s.takings(2, 2)
}
