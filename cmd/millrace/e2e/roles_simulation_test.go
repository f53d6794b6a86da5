package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store/storetest"
)

// TestRolesSimulation is TestSimulation on Kafka, with batch, speed and serving each apart.
func TestRolesSimulation(t *testing.T) {
	first := setting(t, "MILLRACE_SEED", 1)
	for seed := range setting(t, "MILLRACE_SEEDS", 2) {
		t.Run(fmt.Sprint("seed=", first+seed), func(t *testing.T) {
			t.Parallel()
			s := newRolesSimulation(t, uint64(first+seed))
			for range stepsPerSeed {
				pick(s.dice, s.sendNew, s.sendNew, s.sendNew, s.sendNew, s.sendTwice, s.sendAgain, s.sendAgain, s.waitedRun, s.backgroundRun,
					s.bounce, s.bounce, s.redefine)()
				s.check()
			}
			s.waitedRun()
			s.check()
			s.checkRejects()
		})
	}
}

type rolesSimulation struct {
	*simulation
	topic   *kafkatest.Topic
	members map[node.Role]member
}

func newRolesSimulation(t *testing.T, seed uint64) *rolesSimulation {
	// With one partition, the events before a cut are the first ones sent.
	s := &rolesSimulation{topic: kafkatest.New(t, 1), members: map[node.Role]member{}}
	front, shared := newMember(t, node.Ingest, node.Query), storetest.NewMemory()
	front.store = shared
	s.simulation = &simulation{server: front.server, dice: dice{rand.New(rand.NewPCG(seed, 0))}, faults: &faults{}, tierDeclared: true}
	for _, role := range []node.Role{node.Batch, node.Speed, node.Serving} {
		s.members[role] = newMember(t, role)
		s.members[role].store = shared
	}
	s.views = []simulatedView{s.view("v0", true), s.view("v1", false)}
	s.views[0].metrics = metrics()
	s.topicName = s.topic.Name
	s.limits = kafkaSection(s.topic) + rolesSection(s.members) +
		fmt.Sprintf("query: {max_lag: 30s}\nbatch: {archive: {max_age: %s}}\n", pick(s.dice, "2ms", "50ms", "1h"))
	s.boot()
	s.upAll()
	return s
}

func (s *rolesSimulation) upAll() {
	for _, m := range s.members {
		m.up(s.yaml())
	}
	s.recovering = true
}

func (s *rolesSimulation) sendTwice() {
	s.topic.Proxy.Plan(kafkatest.ReplyLost)
	s.sendNew()
}

func (s *rolesSimulation) bounce() {
	m, wiped := s.members[pick(s.dice, node.Batch, node.Speed, node.Speed, node.Serving)], s.oneIn(2)
	s.t.Logf("restart %s, wiped: %t", m.roles, wiped)
	if m.down(); wiped {
		m.wipe()
	}
	s.sendNew()
	m.up(s.yaml())
	s.recovering = true
}

func (s *rolesSimulation) redefine() {
	for _, m := range s.members {
		m.down()
	}
	s.changeDefinitions()
	s.upAll()
}
