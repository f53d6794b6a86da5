package kafka

import (
	"context"
	"errors"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/millrace/millrace/shared/config"
)

// Extent counts a topic's offsets, over all partitions.
type Extent struct {
	Expired int64 // before the first record that it still has
	Held    int64
}

// Measure returns a topic's extent, which is zero if there is no such topic. It changes nothing.
func Measure(ctx context.Context, cluster config.Kafka, topic string) (e Extent, err error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	c, err := newClient(ctx, cluster, topic)
	if err != nil {
		return e, err
	}
	defer c.transport.CloseIdleConnections()
	now, err := c.layout(ctx)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return e, nil
	} else if err != nil {
		return e, err
	}
	first, err := c.offsets(ctx, now, earliestOffset, committed)
	if err != nil {
		return e, err
	}
	end, err := c.offsets(ctx, now, latestOffset, committed)
	for partition := range end {
		e.Expired, e.Held = e.Expired+first[partition], e.Held+end[partition]-first[partition]
	}
	return e, err
}
