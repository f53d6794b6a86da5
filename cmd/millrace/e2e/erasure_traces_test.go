package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// keysWith lists the objects of the store that hold a text.
func (s *server) keysWith(text string) (keys []string) {
	infos, err := s.store.List(s.t.Context(), "", "")
	must(s.t, err)
	for _, info := range infos {
		if data, _ := store.ReadAll(s.t.Context(), s.store, info.Key); bytes.Contains(data, []byte(text)) { // it may be gone by now
			keys = append(keys, info.Key)
		}
	}
	return keys
}

func TestAnErasureReachesAlertsRunsAndHeldLoads(t *testing.T) {
	t.Parallel()
	const person, at = "q7Zr-Xw92-kTb5-Ym3e", "2024-05-01T10:00:00Z" // too irregular for compression to hide
	var broken atomic.Bool
	s, hook := newServer(t), newReceiver(t)
	s.store = failingViews{storetest.NewMemory(), &broken, errors.New("cannot cast " + person)}
	const alert = "{view: takings, group_by: [who], when: total >= 100, window: 1h, notify: oncall}"
	yaml := tillConfig + fmt.Sprintf("notify: {oncall: {webhook: %q, secret: %s}}\nalerts:\n  large: %s\n", hook.URL, hookSecret, alert)
	must(t, s.start(yaml+"  former: "+alert+"\n"))
	s.ingest("till", sale(at, person, 777), sale(at, "b", 100))
	for _, name := range []string{"large", "former"} {
		s.alertOnce(name, func(a alertStatus) bool { return len(a.Firing) == 2 && a.Undelivered == 0 })
	}
	s.restart(yaml)
	s.put("/loads/held?hold=true&on_error=skip&file="+person+".json", sale(at, person, 1), sale(at, "c", 1), sale(at, person, "x")).expect(http.StatusOK)
	broken.Store(true)
	s.post(tillPath+"/runs?wait=true", "").problem(http.StatusInternalServerError, person)
	broken.Store(false)
	for _, folder := range []string{"alerts/large/", "alerts/former/", "runs/", "loads/", "rejects/"} {
		equal(t, "whether the person is in "+folder, strings.Contains(fmt.Sprint(s.keysWith(person)), folder), true)
	}

	report := s.post(tillPath+"/erasures", `{"field": "who", "values": ["`+person+`"], "reason": "`+person+` asked"}`)
	equal(t, "what was erased", read[struct{ Events, Rejects int }](report, http.StatusOK), struct{ Events, Rejects int }{2, 1})
	for _, path := range []string{"/v1/alerts", tillPath + "/runs", tillPath + "/loads", tillPath + "/erasures"} {
		equal(t, "whether "+path+" names the person", bytes.Contains(s.get(path).expect(http.StatusOK).body, []byte(person)), false)
	}
	eventually(t, "their group to resolve in both alerts", func() bool { return strings.Count(hook.all(), `resolved{"who":"`+person) == 2 })
	eventually(t, "the store to be rid of the person", func() bool { return len(s.keysWith(person)) == 0 })
	equal(t, "the groups that still fire", toJSON(s.alertIs("large", "firing").Firing[0].Group), `{"who":"b"}`)
	s.post(tillPath+"/loads", `{"loads": ["held"]}`).expect(http.StatusOK)
	s.takings(2, 101)
}

// failingViews is a store that, while it is broken, takes no view file.
type failingViews struct {
	store.Store
	broken *atomic.Bool
	cause  error
}

func (f failingViews) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	if f.broken.Load() && strings.HasPrefix(key, "views/") {
		return f.cause
	}
	return f.Store.Put(ctx, key, body, size)
}

func TestDamageElsewhereHoldsUpNoErasureAndEntersNoCommit(t *testing.T) {
	s := startServer(t, tillConfig)
	s.call(http.MethodPut, tillPath+"/loads/held?hold=true", []byte(`{"at": "2024-05-01T10:00:00Z", "price": 100}`)).expect(http.StatusOK)
	for _, name := range s.files("store/master") {
		if strings.HasSuffix(name, ".parquet") {
			must(t, os.Remove(name))
		}
	}
	s.post(tillPath+"/loads", `{"loads": ["held"]}`).problem(http.StatusConflict, "is gone")
	s.call(http.MethodDelete, tillPath+"/loads/held", nil).expect(http.StatusOK)

	state := filepath.Join(s.dir, "store/alerts/removed", fmt.Sprintf("%020d.json", 1))
	must(t, os.MkdirAll(filepath.Dir(state), 0o700))
	must(t, os.WriteFile(state, []byte(`{"group": "ann"`), 0o600))
	s.ingest("till", `{"at": "2024-05-01T10:00:00Z", "price": 1, "who": "ann"}`, `{"at": "2024-05-01T10:00:00Z", "price": 10, "who": "bob"}`)
	s.post(tillPath+"/erasures", `{"field": "who", "values": ["ann"]}`).expect(http.StatusOK)
	s.takings(1, 10)
	if data, err := os.ReadFile(state); err != nil || strings.Contains(string(data), "ann") {
		t.Errorf("the state is %s (%v)", data, err)
	}
}
