package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/store"
)

const epochFormat = 1

// Epoch is one life of a log. Registering it in the store gives it a number
// that no other life has, so a position never names two events.
type Epoch struct {
	Format int    `json:"format"`
	Number int64  `json:"number"`
	Log    string `json:"log"`   // identifies this life of the log
	Claim  string `json:"claim"` // tells the registering process's write from a rival's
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

// Get returns a registered epoch.
func (e Epochs) Get(ctx context.Context, number int64) (Epoch, error) {
	data, err := store.ReadAll(ctx, e.Store, e.key(number))
	if err != nil {
		return Epoch{}, err
	}
	var epoch Epoch
	if err := json.Unmarshal(data, &epoch); err != nil {
		return Epoch{}, fmt.Errorf("cannot read %s: %w", e.key(number), err)
	}
	if epoch.Format != epochFormat {
		return Epoch{}, fmt.Errorf("cannot read %s: it has format %d, and this version reads format %d", e.key(number), epoch.Format, epochFormat)
	}
	return epoch, nil
}

// Claim registers an epoch unless its number is taken, and returns the epoch that has the number.
func (e Epochs) Claim(ctx context.Context, epoch Epoch) (Epoch, error) {
	if holder, err := e.Get(ctx, epoch.Number); !errors.Is(err, store.ErrNotFound) {
		return holder, err
	}
	epoch.Format, epoch.Claim = epochFormat, uuid.NewString()
	data, err := json.Marshal(epoch)
	if err != nil {
		return Epoch{}, err
	}
	if err = store.Commit(ctx, e.Store, e.key(epoch.Number), data); errors.Is(err, store.ErrExists) {
		return e.Get(ctx, epoch.Number)
	}
	return epoch, err
}
