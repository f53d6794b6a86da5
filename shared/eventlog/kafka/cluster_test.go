package kafka_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/logtest"
)

// These tests need what the one real broker of the integration tests lacks, so they always use the fake.
func fakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Parallel()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(3), kfake.SeedTopics(2, "numbers"))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

func TestLeadersMove(t *testing.T) {
	cluster := fakeCluster(t)
	f := logtest.New(t, openerAt(t, config.Kafka{Brokers: cluster.ListenAddrs()[:1]}, "numbers"))
	f.MustSend("key", 1)
	end := f.Now()
	for partition := range int32(2) {
		if err := cluster.MoveTopicPartition("numbers", partition, (cluster.LeaderFor("numbers", partition)+1)%3); err != nil {
			t.Fatal(err)
		}
	}
	f.Expect(f.Between(nil, end), 1)
	f.MustSend("key", 1)
	f.MustSend("", 2)
	f.Expect(f.Unarchived(), 1, 2)
}

func TestEachDocumentedPermissionIsNeeded(t *testing.T) {
	operations := []kmsg.ACLOperation{kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribeConfigs}
	options := []kfake.Opt{kfake.EnableSASL(), kfake.EnableACLs()}
	for lacking := range len(operations) + 1 {
		var granted []kfake.ACL
		for i, operation := range operations {
			if i != lacking {
				granted = append(granted, kfake.ACL{
					Resource: kmsg.ACLResourceTypeTopic, Name: "numbers", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true,
				})
			}
		}
		options = append(options, kfake.User("PLAIN", fmt.Sprint("user", lacking), "secret", granted...))
	}
	cluster := fakeCluster(t, options...)
	for lacking := range len(operations) + 1 {
		login := &config.SASL{Mechanism: "plain", Username: fmt.Sprint("user", lacking), Password: "secret"}
		f := logtest.New(t, openerAt(t, config.Kafka{Brokers: cluster.ListenAddrs(), SASL: login}, "numbers"))
		_, err := f.Send("", 1)
		if err == nil {
			err = f.Read(t.Context(), nil, f.Now(), eventlog.Selection{}, func(*eventlog.Batch) error { return nil })
		}
		if refused := strings.Contains(fmt.Sprint(err), "Authorization Failed"); refused != (lacking < len(operations)) || !refused && err != nil {
			t.Errorf("lacking number %d of %v gave %v", lacking, operations, err)
		}
	}
}

func TestAWriteOutlastsEveryErrorThatPasses(t *testing.T) {
	cluster := fakeCluster(t)
	f := logtest.New(t, openerAt(t, config.Kafka{Brokers: cluster.ListenAddrs()}, "numbers"))
	failOnce := func(refusal *kerr.Error) {
		cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			reply := request.ResponseKind().(*kmsg.ProduceResponse)
			reply.Topics = []kmsg.ProduceResponseTopic{{Topic: "numbers", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: refusal.Code}}}}
			return reply, nil, true
		})
	}
	for n, refusal := range []*kerr.Error{kerr.ReplicaNotAvailable, kerr.NotEnoughReplicas, kerr.NotLeaderForPartition, kerr.KafkaStorageError} {
		failOnce(refusal)
		f.MustSend("", int64(n))
	}
	failOnce(kerr.InvalidTimestamp)
	if _, err := f.Send("", 100); !strings.Contains(fmt.Sprint(err), "Invalid Timestamp") {
		t.Errorf("a refusal that lasts gave %v", err)
	}
	f.Expect(f.Unarchived(), 0, 1, 2, 3)
}

func TestALeaderThatMissedItsReplacementGivesNoEnd(t *testing.T) {
	cluster := fakeCluster(t)
	f := logtest.New(t, openerAt(t, config.Kafka{Brokers: cluster.ListenAddrs()}, "numbers"))
	for partition := range int32(2) {
		if err := cluster.MoveTopicPartition("numbers", partition, 0); err != nil {
			t.Fatal(err)
		}
	}
	f.MustSend("", 1)
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic := kmsg.ListOffsetsResponseTopic{Topic: "numbers"}
		for _, asked := range request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions { // as in term 0, with nothing written
			p := kmsg.ListOffsetsResponseTopicPartition{Partition: asked.Partition}
			if asked.CurrentLeaderEpoch > 0 {
				p.ErrorCode = kerr.UnknownLeaderEpoch.Code
			}
			topic.Partitions = append(topic.Partitions, p)
		}
		reply := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		reply.Topics = append(reply.Topics, topic)
		return reply, nil, true
	})
	if end, err := f.End(t.Context()); err == nil {
		t.Errorf("the log ends at %v", end)
	}
}
