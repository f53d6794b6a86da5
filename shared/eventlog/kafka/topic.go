package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/retry"
)

// Metadata and Fetch have the oldest versions that name a topic by its id. A re-created topic has the
// same name and a new id, so nothing read under an id is from another life.
const (
	metadataVersion    = 10
	fetchVersion       = 13
	listOffsetsVersion = 5
	produceVersion     = 8
)

// The offsets that ListOffsets knows besides those of a time.
const (
	latestOffset   = -1
	earliestOffset = -2
)

// Isolation levels.
const (
	uncommitted int8 = iota
	committed
)

// layout is one life of the topic, and who leads its partitions.
type layout struct {
	id      uuid.UUID
	leaders []int32 // by partition
	terms   []int32 // of the leaders
}

// logName is what the register of epochs knows this life by.
func (l layout) logName() string { return epochPrefix + l.id.String() }

// olderThan reports whether l is of the same life as other, and lacks one of its partitions or elections.
func (l layout) olderThan(other layout) bool {
	for partition, term := range other.terms {
		if partition >= len(l.terms) || l.terms[partition] < term {
			return l.id == other.id
		}
	}
	return false
}

func (c *client) layout(ctx context.Context) (layout, error) {
	request := &kmsg.MetadataRequest{Version: metadataVersion, Topics: []kmsg.MetadataRequestTopic{{Topic: &c.topic}}}
	reply, err := call[*kmsg.MetadataResponse](ctx, c, anyBroker, request)
	if err == nil && len(reply.Topics) != 1 {
		err = errors.New("the reply lacks it")
	}
	if err == nil {
		err = codeError(reply.Topics[0].ErrorCode)
	}
	if err != nil {
		return layout{}, c.explain("find", err)
	}
	topic := reply.Topics[0]
	out := layout{id: topic.TopicID, leaders: make([]int32, len(topic.Partitions)), terms: make([]int32, len(topic.Partitions))}
	if out.id == uuid.Nil || len(out.leaders) == 0 {
		return layout{}, c.explain("find", errors.New("it has no id or no partitions; Kafka 3.1 or later is needed"))
	}
	for _, p := range topic.Partitions {
		if uint(p.Partition) >= uint(len(out.leaders)) {
			return layout{}, c.explain("find", fmt.Errorf("it has partition %d of %d", p.Partition, len(out.leaders)))
		}
		out.leaders[p.Partition], out.terms[p.Partition] = p.Leader, p.LeaderEpoch
	}
	return out, nil
}

// offsets returns, by partition, the first offset at or after a time in milliseconds, or latestOffset or earliestOffset.
// It names each leader's term, so that one that has missed its own replacement refuses to give an end that is too low.
func (c *client) offsets(ctx context.Context, l layout, at int64, isolation int8) ([]int64, error) {
	byLeader := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for partition, leader := range l.leaders {
		byLeader[leader] = append(byLeader[leader], kmsg.ListOffsetsRequestTopicPartition{Partition: int32(partition), CurrentLeaderEpoch: l.terms[partition], Timestamp: at})
	}
	offsets := make([]int64, len(l.leaders))
	var calls errgroup.Group
	for leader, partitions := range byLeader {
		calls.Go(func() error {
			reply, err := call[*kmsg.ListOffsetsResponse](ctx, c, leader, &kmsg.ListOffsetsRequest{
				Version: listOffsetsVersion, ReplicaID: -1, IsolationLevel: isolation,
				Topics: []kmsg.ListOffsetsRequestTopic{{Topic: c.topic, Partitions: partitions}},
			})
			if err != nil {
				return err
			}
			if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != len(partitions) {
				return errors.New("the reply lacks partitions")
			}
			for _, p := range reply.Topics[0].Partitions {
				if p.ErrorCode != 0 || uint(p.Partition) >= uint(len(offsets)) {
					return fmt.Errorf("partition %d: %w", p.Partition, kafkago.Error(p.ErrorCode))
				}
				offsets[p.Partition] = p.Offset
			}
			return nil
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, c.explain("list the offsets of", err)
	}
	return offsets, nil
}

func (c *client) refuseCompacted(ctx context.Context) error {
	reply, err := c.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{{
		ResourceType: kafkago.ResourceTypeTopic, ResourceName: c.topic, ConfigNames: []string{"cleanup.policy"},
	}}})
	if err != nil {
		return c.explain("describe", err)
	}
	for _, resource := range reply.Resources {
		if resource.Error != nil {
			return c.explain("describe", resource.Error)
		}
		for _, entry := range resource.ConfigEntries {
			if entry.ConfigName == "cleanup.policy" && strings.Contains(entry.ConfigValue, "compact") {
				return c.explain("use", errors.New("it is compacted, which drops events without a trace: set its cleanup.policy to delete"))
			}
		}
	}
	return nil
}

// create makes the topic with the brokers' default partitions and replicas, and room for large requests.
func (c *client) create(ctx context.Context) (layout, error) {
	ask := func(settings ...kafkago.ConfigEntry) error {
		reply, err := c.CreateTopics(ctx, &kafkago.CreateTopicsRequest{
			Topics: []kafkago.TopicConfig{{Topic: c.topic, NumPartitions: -1, ReplicationFactor: -1, ConfigEntries: settings}},
		})
		if err == nil && !errors.Is(reply.Errors[c.topic], kafkago.TopicAlreadyExists) {
			err = reply.Errors[c.topic]
		}
		return err
	}
	err := ask(kafkago.ConfigEntry{ConfigName: "max.message.bytes", ConfigValue: strconv.Itoa(largestBatch)})
	if errors.Is(err, kafkago.PolicyViolation) || errors.Is(err, kafkago.InvalidConfiguration) { // the brokers allow less
		err = ask()
	}
	if err != nil {
		return layout{}, c.explain("create", err)
	}
	// The controller replies before the brokers know of the topic and lead its partitions.
	var made layout
	err = poll(ctx, func() (err error) {
		if made, err = c.layout(ctx); err == nil {
			_, err = c.offsets(ctx, made, latestOffset, committed)
		}
		return err
	})
	return made, err
}

// awaitBrokers waits for kafka-go's own list of the brokers, by which it routes
// requests. That is empty for up to two seconds after they first answer.
func (c *client) awaitBrokers(ctx context.Context) error {
	return poll(ctx, func() error {
		if _, err := c.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{c.topic}}); err != nil {
			return c.explain("find", err)
		}
		return nil
	})
}

// poll repeats a look that should soon succeed.
func poll(ctx context.Context, look func() error) error {
	for deadline := time.Now().Add(callPatience); ; {
		if err := look(); err == nil || time.Now().After(deadline) || !retry.Sleep(ctx, 20*time.Millisecond) {
			return err
		}
	}
}

// commitOffsets records offsets, by partition, for a consumer group that has no members.
func (c *client) commitOffsets(ctx context.Context, group string, offsets []int64) error {
	commits := make([]kafkago.OffsetCommit, len(offsets))
	for partition, offset := range offsets {
		commits[partition] = kafkago.OffsetCommit{Partition: partition, Offset: offset}
	}
	reply, err := c.OffsetCommit(ctx, &kafkago.OffsetCommitRequest{GroupID: group, GenerationID: -1, Topics: map[string][]kafkago.OffsetCommit{c.topic: commits}})
	if err == nil {
		for _, p := range reply.Topics[c.topic] {
			err = errors.Join(err, p.Error)
		}
	}
	if err != nil {
		return c.explain("commit the offsets of the group "+group+" for", err)
	}
	return nil
}
