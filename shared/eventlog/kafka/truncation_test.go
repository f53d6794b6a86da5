package kafka_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/logtest"
)

// The fake broker cannot truncate a partition, so its new leader only says that it has.
func TestALeaderThatLacksWhatWasReadIsNamed(t *testing.T) {
	for remedy, archived := range map[string]bool{"go on without them": false, "re-create the topic": true} {
		t.Run(remedy, func(t *testing.T) {
			cluster := fakeCluster(t)
			open := openerAt(t, config.Kafka{Brokers: cluster.ListenAddrs()}, "numbers")
			asker := logtest.New(t, open)
			reader := logtest.New(t, func(logtest.Surroundings) (logtest.Log, error) { return open(asker.Surroundings) })
			elect := func() {
				for partition := range int32(2) {
					if err := cluster.MoveTopicPartition("numbers", partition, cluster.LeaderFor("numbers", partition)); err != nil {
						t.Fatal(err)
					}
				}
			}
			asker.MustSend("key", 1, 2, 3)
			asker.Unarchived()
			elect() // a clean election is no loss
			read := reader.Unarchived()
			if asker.Expect(asker.Unarchived(), 1, 2, 3); archived {
				asker.Archive()
			}

			cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				reply := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
				reply.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "numbers", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}}}}
				return reply, nil, true
			})
			elect()
			asker.MustSend("key", 4) // to the same partition
			_, endErr := asker.End(t.Context())
			_, prepareErr := asker.Prepare(t.Context(), eventlog.Archive{}, read.Cut)
			readErr := reader.Read(t.Context(), read.Cut, nil, eventlog.Selection{}, func(*eventlog.Batch) error { return errors.New("it read on") })
			for _, err := range []error{endErr, prepareErr, readErr} {
				if !errors.Is(err, eventlog.ErrTruncated) || !strings.Contains(err.Error(), "offsets 1 to 2") || !strings.Contains(err.Error(), remedy) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}
