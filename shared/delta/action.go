package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace/millrace/shared/store"
)

const (
	readerVersion = 1
	writerVersion = 2
)

// action is a line of a commit or a row of a checkpoint. One field is set, or
// none if the action is of a kind that does not bear on the state.
type action struct {
	CommitInfo any       `json:"commitInfo,omitempty" parquet:"-"`
	Protocol   *protocol `json:"protocol,omitempty" parquet:"protocol"`
	Metadata   *metadata `json:"metaData,omitempty" parquet:"metaData"`
	Txn        *txn      `json:"txn,omitempty" parquet:"txn"`
	Add        *add      `json:"add,omitempty" parquet:"add"`
	Remove     *remove   `json:"remove,omitempty" parquet:"remove"`
}

type commitInfo struct {
	Checksum   string `json:"millrace.checksum"` // of the whole commit
	Version    int64  `json:"millrace.commit"`   // of the table, by which a spare copy is known
	ID         string `json:"txnId"`             // makes each commit's bytes unique
	Timestamp  int64  `json:"timestamp"`
	Operation  string `json:"operation"`
	EngineInfo string `json:"engineInfo"`
}

type protocol struct {
	MinReaderVersion int32 `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32 `json:"minWriterVersion" parquet:"minWriterVersion"`
}

type metadata struct {
	ID               string            `json:"id" parquet:"id"`
	Name             string            `json:"name,omitempty" parquet:"name,optional"`
	Description      string            `json:"description,omitempty" parquet:"description,optional"`
	Format           format            `json:"format" parquet:"format"`
	SchemaString     string            `json:"schemaString" parquet:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration"`
	CreatedTime      int64             `json:"createdTime" parquet:"createdTime,optional"`
}

type format struct {
	Provider string            `json:"provider" parquet:"provider"`
	Options  map[string]string `json:"options" parquet:"options"`
}

type txn struct {
	AppID   string `json:"appId" parquet:"appId"`
	Version int64  `json:"version" parquet:"version"`
}

type add struct {
	Path             string            `json:"path" parquet:"path"`
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues"`
	Size             int64             `json:"size" parquet:"size"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime"`
	DataChange       bool              `json:"dataChange" parquet:"dataChange"`
	Stats            string            `json:"stats" parquet:"stats,optional"`
	Tags             map[string]string `json:"tags,omitempty" parquet:"tags,optional"`
}

type remove struct {
	Path              string            `json:"path" parquet:"path"`
	DeletionTimestamp int64             `json:"deletionTimestamp" parquet:"deletionTimestamp,optional"`
	DataChange        bool              `json:"dataChange" parquet:"dataChange"`
	PartitionValues   map[string]string `json:"partitionValues,omitempty" parquet:"partitionValues,optional"`
	Size              int64             `json:"size,omitempty" parquet:"size,optional"`
}

func (p protocol) check() error {
	if p.MinReaderVersion != readerVersion || p.MinWriterVersion < 1 || p.MinWriterVersion > writerVersion {
		return fmt.Errorf("the table needs Delta protocol reader %d and writer %d, but only reader %d and writer %d are supported",
			p.MinReaderVersion, p.MinWriterVersion, readerVersion, writerVersion)
	}
	return nil
}

func encodeCommit(actions []action) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	for _, a := range actions {
		if err := encoder.Encode(a); err != nil {
			return nil, err
		}
	}
	return store.SetChecksum(data.Bytes()), nil
}

func decodeCommit(data []byte) ([]action, error) {
	var actions []action
	for line := range bytes.Lines(bytes.TrimSpace(data)) {
		var a action
		if err := json.Unmarshal(line, &a); err != nil {
			return nil, fmt.Errorf("line %d: %w", len(actions)+1, err)
		}
		actions = append(actions, a)
	}
	if len(actions) == 0 {
		return nil, errors.New("the commit is empty")
	}
	return actions, nil
}
