package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/store/storetest"
)

const (
	eventsPath = "/v1/datasets/events/events"
	runsPath   = "/v1/datasets/events/runs"
)

func (s *simulation) step() {
	if s.faults.active && s.oneIn(3) {
		s.calm()
		return
	}
	if s.faults.active || s.oneIn(6) {
		s.storm()
	}
	pick(s.dice,
		s.sendNew, s.sendNew, s.sendNew, s.sendNew, s.sendNew, s.sendNew, s.sendNew, s.trickle, s.sendAgain, s.sendAgain,
		s.waitedRun, s.waitedRun, s.backgroundRun, s.backgroundRun, s.canceledRun,
		s.reboot, s.reboot, s.changeDefinitions, s.loseDerivedData, s.rewindSpeed, s.replaceLog,
	)()
}

// request is an acknowledged request, as it can be sent again.
type request struct {
	path, key, body string
	receipt         receipt
	misfit          bool // its tiers would be rejected once tier is declared
}

func (s *simulation) deliver(r request) reply {
	encoding := pick(s.dice, "", "", "gzip", "zstd")
	return s.call(http.MethodPost, r.path, compress(s.t, encoding, []byte(r.body)), "Content-Encoding", encoding, "Idempotency-Key", r.key)
}

func (s *simulation) sendNew() { s.sendUpTo(pick(s.dice, 1, 1, 5, 5, 40, 40, 40, 300, 300, 3000)) }

// trickle asks one view after each small request, so that the speed layer's parts pile up and are merged.
func (s *simulation) trickle() {
	q := query{view: pick(s.dice, s.views...), from: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), to: time.Date(2024, 3, 2, 0, 0, 0, 0, time.UTC)}
	for range 14 {
		s.sendUpTo(30)
		s.checkQuery(q)
	}
}

func (s *simulation) sendUpTo(most int) {
	r := request{path: eventsPath, misfit: !s.tierDeclared && s.oneIn(3)}
	events := make([]event, 1+s.IntN(most))
	lines, oneDay := make([]string, len(events)), s.oneIn(2)
	for i := range events {
		if events[i] = s.event(); oneDay {
			events[i].seen = events[0].seen.Truncate(24 * time.Hour).Add(events[i].seen.Sub(events[i].seen.Truncate(24 * time.Hour)))
		}
		lines[i] = s.spell(events[i], r.misfit)
	}
	var firstBad problemDocument
	bad, skip := pick(s.dice, 0, 0, 0, 1, 3), !s.oneIn(3)
	var badLines []string
	for at := s.IntN(len(lines) + 1); len(badLines) < bad; at += 1 + s.IntN(len(lines)-at) {
		e := s.badEvent()
		if lines, badLines = slices.Insert(lines, at, e.text), append(badLines, e.text); firstBad.Line == 0 {
			firstBad.Line, firstBad.Field = at+1, e.field
		}
	}
	if skip {
		r.path += "?on_error=skip"
	}
	if s.requests++; s.oneIn(2) {
		r.key = fmt.Sprint("request-", s.requests)
	}
	r.body = pick(s.dice, strings.Join(lines, "\n"), strings.Join(lines, "\r\n")+"\n", "["+strings.Join(lines, ",\n")+"]")
	s.t.Logf("send %d events and %d bad ones, skip: %t, key %q", len(events), bad, skip, r.key)

	got := s.deliver(r)
	if bad > 0 && !skip {
		p := got.problem(http.StatusBadRequest)
		equal(s.t, "the line and field", problemDocument{Line: p.Line, Field: p.Field}, firstBad)
		return
	}
	r.receipt = receipt{len(events), bad}
	equal(s.t, "the receipt", read[receipt](got, http.StatusOK), r.receipt)
	s.events, s.rejected = append(s.events, events...), append(s.rejected, badLines...)
	if r.key != "" {
		s.keyed = append(s.keyed, r)
	}
}

func (s *simulation) sendAgain() {
	newest := s.keyed[max(len(s.keyed)-1, 0):]
	for _, r := range append(some(s.dice, s.keyed, 0, 2), newest...) {
		s.t.Logf("send %s again", r.key)
		got := s.deliver(r)
		// A body that no longer fits the schema may be refused. It still counts once.
		if got.status != http.StatusBadRequest || !r.misfit || !s.tierDeclared {
			equal(s.t, "the receipt of a repeat", read[receipt](got, http.StatusOK), r.receipt)
		}
	}
}

func (s *simulation) runOptions() object {
	from := s.instant()
	return pick(s.dice, object{}, object{}, object{"full": true}, object{"from": from, "to": from.Add(30 * time.Hour)})
}

func (s *simulation) backgroundRun() { s.startRun() }

func (s *simulation) startRun() (location string) {
	options := toJSON(s.runOptions())
	s.t.Logf("start a run %s", options)
	s.runsPending = true
	return s.post(runsPath, options).expect(http.StatusAccepted).header.Get("Location")
}

func (s *simulation) canceledRun() {
	location := s.startRun()
	if s.oneIn(2) {
		eventually(s.t, "the run to begin", func() bool { return read[batchRun](s.get(location), http.StatusOK).State != "queued" })
	}
	s.t.Log("cancel it")
	if r := s.call(http.MethodDelete, location, nil); r.status != http.StatusConflict { // it may have ended
		equal(s.t, "the state", read[batchRun](r, http.StatusOK).State, "canceled")
	}
}

func (s *simulation) glob(pattern ...string) []string {
	names, err := filepath.Glob(filepath.Join(s.dir, filepath.Join(pattern...)))
	must(s.t, err)
	return names
}

// waitedRun checks the handoff: nothing is left behind, and not even an estimate has moved.
func (s *simulation) waitedRun() {
	options, q := s.runOptions(), s.randomQuery()
	options["wait"] = true
	s.t.Logf("run %s", toJSON(options))
	var outdated []string
	if !s.runsPending && s.dataset("events").Speed > 0 {
		outdated = s.glob("speed", "events", "*")
	}
	before, known := s.answer(q)
	r, answered := s.ask(func() reply { return s.post(runsPath, toJSON(options)) })
	if !answered {
		s.runsPending = true
		return
	}
	equal(s.t, "the state", read[batchRun](r, http.StatusOK).State, "succeeded")
	equal(s.t, "speed_events", s.dataset("events").Speed, 0)
	equal(s.t, "log segments", fmt.Sprint(s.glob("log", "events", "*.log")), "[]")
	if s.covered = len(s.events); s.runsPending { // a later handoff may be under way, until every queued run has ended
		if r, answered = s.ask(func() reply { return s.post(runsPath, `{"wait": true, "from": "2100-01-01", "to": "2100-01-02"}`) }); !answered {
			return
		}
		r.expect(http.StatusOK)
	}
	left := s.glob("speed", "events", "*")
	if len(left) > 1 || len(left) == 1 && slices.Contains(outdated, left[0]) {
		s.t.Fatalf("speed/ holds %v after the handoff, and held %v before", left, outdated)
	}
	s.runsPending = false
	if after, answered := s.answer(q); known && answered {
		if err := compareRows(after.Rows, loosened(before.Rows)); err != nil {
			s.t.Fatalf("the run changed the answer to %s: %v", q.json(), err)
		}
	}
}

// loosened lets the last digits of an answer's numbers vary.
func loosened(rows []object) []object {
	for _, row := range rows {
		for name, cell := range row {
			if number, ok := cell.(json.Number); ok {
				value, _ := number.Float64()
				row[name] = estimate{value, floatShare}
			}
		}
	}
	return rows
}

func (s *simulation) boot() {
	err := s.start(s.yaml())
	for s.faults.active && errors.Is(err, storetest.ErrInjected) {
		s.t.Logf("excused: %v", err)
		err = s.start(s.yaml())
	}
	if must(s.t, err); s.oneIn(3) {
		s.sendAgain()
	}
}

func (s *simulation) reboot() {
	s.t.Log("restart")
	if s.stop(); s.backup == "" || s.oneIn(3) {
		s.t.Log("copy log/")
		s.backup = s.t.TempDir()
		must(s.t, os.CopyFS(s.backup, os.DirFS(filepath.Join(s.dir, "log"))))
	}
	s.boot()
}

func (s *simulation) changeDefinitions() {
	s.stop()
	at := s.IntN(min(len(s.views)+1, 4))
	s.tierDeclared = s.tierDeclared || !s.oneIn(3)
	v := s.view(fmt.Sprint("v", at), s.tierDeclared)
	s.views = slices.Replace(s.views, at, min(at+1, len(s.views)), v)
	s.t.Logf("restart with tier declared: %t, and\n%s", s.tierDeclared, v.yaml())
	s.boot()
}

func (s *simulation) loseDerivedData() {
	s.t.Log("restart without speed/ and cache/")
	s.stop()
	must(s.t, os.RemoveAll(filepath.Join(s.dir, "speed")))
	must(s.t, os.RemoveAll(filepath.Join(s.dir, "cache")))
	s.boot()
}

// rewindSpeed leaves speed/ as a crash would: behind the log, which may since have been archived and trimmed.
func (s *simulation) rewindSpeed() {
	s.t.Log("restart, and copy speed/")
	s.stop()
	speed, saved := filepath.Join(s.dir, "speed"), s.t.TempDir()
	must(s.t, os.MkdirAll(speed, 0o750))
	must(s.t, os.CopyFS(saved, os.DirFS(speed)))
	s.boot()
	if s.sendNew(); s.archivesOften {
		eventually(s.t, "the log to be trimmed", func() bool { return len(s.glob("log", "events", "*.log")) == 0 })
	}
	s.t.Log("restart with the copy of speed/")
	s.stop()
	must(s.t, os.RemoveAll(speed))
	must(s.t, os.CopyFS(speed, os.DirFS(saved)))
	s.boot()
}

// replaceLog wipes log/ or restores an old copy, once the store has every event. The store has the keys too.
func (s *simulation) replaceLog() {
	s.calm()
	s.waitedRun()
	s.stop()
	log := filepath.Join(s.dir, "log")
	must(s.t, os.RemoveAll(log))
	if s.backup != "" && !s.oneIn(3) {
		s.t.Log("restart with the old copy of log/")
		must(s.t, os.CopyFS(log, os.DirFS(s.backup)))
	} else {
		s.t.Log("restart without log/")
	}
	s.boot()
}
