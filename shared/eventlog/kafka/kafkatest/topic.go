// Package kafkatest gives tests a Kafka topic, and does to it what operators and
// other producers do. The brokers are franz-go's kfake or, under the build tag
// integration, the real ones that scripts/services starts.
package kafkatest

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// User is the login that a SecureListener knows.
const User = "millrace"

// SecureListener takes SASL PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512, over TLS.
type SecureListener struct{ Address, CAFile, Password string }

// Topic is a name that no other test uses.
type Topic struct {
	Name string
	// Proxy is the way to the brokers for the code under test. The topic's own methods go around it.
	Proxy *Proxy

	t       *testing.T
	ctx     context.Context
	brokers []string
	admin   *kadm.Client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewName returns the name of a topic that does not exist.
func NewName() string { return "test-" + rand.Text() }

// Absent returns a topic that has not been created.
func Absent(t *testing.T) *Topic {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	k := &Topic{Name: NewName(), t: t, ctx: ctx, brokers: brokers(t)}
	k.Proxy, k.admin = newProxy(t, k.brokers), kadm.NewClient(k.client())
	return k
}

// New returns an empty topic.
func New(t *testing.T, partitions int) *Topic {
	k := Absent(t)
	k.Create(partitions, nil)
	return k
}

func (k *Topic) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.brokers...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.DefaultProduceTopic(k.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(k.t, err)
	k.t.Cleanup(client.Close)
	return client
}

// await is needed since brokers apply a change after the controller has acknowledged it.
func (k *Topic) await(what string, done func() bool) {
	k.t.Helper()
	for ; !done(); time.Sleep(10 * time.Millisecond) {
		if k.ctx.Err() != nil {
			k.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (k *Topic) awaitLeaders(partitions int) {
	k.t.Helper()
	k.await("the partitions' leaders", func() bool {
		ends, err := k.admin.ListEndOffsets(k.ctx, k.Name)
		return err == nil && ends.Error() == nil && len(ends[k.Name]) == partitions
	})
}

// Create makes the topic, with these of Kafka's topic settings.
func (k *Topic) Create(partitions int, settings map[string]*string) {
	k.t.Helper()
	_, err := k.admin.CreateTopic(k.ctx, int32(partitions), 1, settings, k.Name)
	must(k.t, err)
	k.awaitLeaders(partitions)
}

// Recreate deletes the topic and makes an empty one of its name.
func (k *Topic) Recreate(partitions int) {
	k.t.Helper()
	_, err := k.admin.DeleteTopic(k.ctx, k.Name)
	must(k.t, err)
	k.admin = kadm.NewClient(k.client()) // the old one remembers the topic's id
	k.await("the topic's deletion", func() bool {
		topics, err := k.admin.ListTopics(k.ctx, k.Name)
		return err == nil && errors.Is(topics[k.Name].Err, kerr.UnknownTopicOrPartition)
	})
	k.Create(partitions, nil)
}

// Grow adds partitions, up to a number.
func (k *Topic) Grow(partitions int) {
	k.t.Helper()
	replies, err := k.admin.UpdatePartitions(k.ctx, partitions, k.Name)
	must(k.t, errors.Join(err, replies.Error()))
	k.awaitLeaders(partitions)
}

// Expire deletes a partition's records before an offset, as retention does.
func (k *Topic) Expire(partition int32, before int64) {
	k.t.Helper()
	replies, err := k.admin.DeleteRecords(k.ctx, kadm.Offsets{k.Name: {partition: {Topic: k.Name, Partition: partition, At: before}}})
	must(k.t, errors.Join(err, replies.Error()))
}

// Ends returns the next offset of each partition.
func (k *Topic) Ends() map[int32]int64 {
	k.t.Helper()
	listed, err := k.admin.ListEndOffsets(k.ctx, k.Name)
	must(k.t, errors.Join(err, listed.Error()))
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	return ends
}

// GroupOffsets returns what a consumer group has committed, which is nothing while the group is unknown.
func (k *Topic) GroupOffsets(group string) map[int32]int64 {
	committed, _ := k.admin.FetchOffsets(k.ctx, group)
	offsets := map[int32]int64{}
	for partition, o := range committed[k.Name] {
		offsets[partition] = o.At
	}
	return offsets
}

// Consume returns the first n records, as another consumer reads them.
func (k *Topic) Consume(n int) (records []*kgo.Record) {
	k.t.Helper()
	for client := k.client(kgo.ConsumeTopics(k.Name)); len(records) < n; {
		fetches := client.PollRecords(k.ctx, n-len(records))
		must(k.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// Producer is a producer other than Millrace.
type Producer struct {
	topic  *Topic
	client *kgo.Client
}

// Producer returns a new producer.
func (k *Topic) Producer(options ...kgo.Opt) Producer { return Producer{k, k.client(options...)} }

// Transactional returns a new producer that has begun a transaction.
func (k *Topic) Transactional() Producer {
	p := k.Producer(kgo.TransactionalID(NewName()), kgo.TransactionTimeout(time.Minute))
	must(k.t, p.client.BeginTransaction())
	return p
}

// Write sends records, and waits until they are acknowledged.
func (p Producer) Write(records ...*kgo.Record) {
	p.topic.t.Helper()
	must(p.topic.t, p.client.ProduceSync(p.topic.ctx, records...).FirstErr())
}

// Send writes values to a partition.
func (p Producer) Send(partition int32, values ...string) {
	p.topic.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: partition, Value: []byte(value)}
	}
	p.Write(records...)
}

// End commits or aborts the transaction, and begins the next. The markers may be written a moment later.
func (p Producer) End(outcome kgo.TransactionEndTry) {
	p.topic.t.Helper()
	must(p.topic.t, p.client.EndTransaction(p.topic.ctx, outcome))
	must(p.topic.t, p.client.BeginTransaction())
}

// AwaitStable returns once every transaction has its markers.
func (k *Topic) AwaitStable() {
	k.t.Helper()
	k.await("the transactions' markers", func() bool {
		ends := k.Ends()
		stable, err := k.admin.ListCommittedOffsets(k.ctx, k.Name)
		for partition, end := range ends {
			if stable[k.Name][partition].Offset < end {
				return false
			}
		}
		return err == nil
	})
}
