package eventlog

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/store"
)

const epochFormat = 1

// Epoch is one life of a log. Registering it in the store gives it a number
// that no other life has, so a position never names two events.
type Epoch struct {
	Number int64  `json:"number"`
	Log    string `json:"log"` // identifies this life of the log

	// These describe a Kafka topic as it was when it was registered.
	Topic      string `json:"topic,omitempty"`
	Partitions int    `json:"partitions,omitempty"`
	Start      Cut    `json:"start,omitempty"`
}

// Epochs is the register of one dataset's epochs.
type Epochs struct {
	Store   store.Store
	Dataset string
}

func (e Epochs) prefix() string { return "epochs/" + e.Dataset + "/" }

func (e Epochs) key(number int64) string { return fmt.Sprintf("%s%020d.json", e.prefix(), number) }

// Last returns the highest number registered, or 0.
func (e Epochs) Last(ctx context.Context) (int64, error) {
	infos, err := e.Store.List(ctx, e.prefix(), "")
	if err != nil || len(infos) == 0 {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSuffix(path.Base(infos[len(infos)-1].Key), ".json"), 10, 64)
}

// All returns the registered epochs, in order.
func (e Epochs) All(ctx context.Context) ([]Epoch, error) {
	infos, err := e.Store.List(ctx, e.prefix(), "")
	epochs := make([]Epoch, len(infos))
	for i := 0; i < len(infos) && err == nil; i++ {
		epochs[i], err = store.GetJSON[Epoch](ctx, e.Store, infos[i].Key, epochFormat)
	}
	return epochs, err
}

// Claim registers an epoch unless its number is taken, and returns the epoch that has the number.
func (e Epochs) Claim(ctx context.Context, epoch Epoch) (Epoch, error) {
	key := e.key(epoch.Number)
	if holder, err := store.GetJSON[Epoch](ctx, e.Store, key, epochFormat); !errors.Is(err, store.ErrNotFound) {
		return holder, err
	}
	err := store.CommitJSON(ctx, e.Store, key, epochFormat, epoch)
	if errors.Is(err, store.ErrExists) {
		return store.GetJSON[Epoch](ctx, e.Store, key, epochFormat)
	}
	return epoch, err
}
