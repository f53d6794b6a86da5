// Package remote lets the query layer use the layers of other processes, over
// HTTP, through the interfaces that it uses in its own.
//
// Each method is a POST of JSON. The reply is JSON, followed for a partial
// result by its blocks in their binary form.
package remote

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/liveness"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/shard"
)

// Prefix starts the path of every call between roles.
const Prefix = "/internal/v1/"

const (
	largestCall = 64 << 20
	// patience bounds a call that does not wait for a run or have a query's own deadline.
	patience = time.Minute
)

var errSilent = errors.New("does not answer")

// arguments has those of every method; each uses some.
type arguments struct {
	Dataset  string           `json:"dataset,omitempty"`
	Query    *partial.Request `json:"query,omitempty"`
	Snapshot int64            `json:"snapshot,omitempty"`
	Shard    shard.Shard      `json:"shard,omitzero"` // that the caller takes a speed process for
	Run      string           `json:"run,omitempty"`
	Wait     bool             `json:"wait,omitempty"`
	Fresh    bool             `json:"fresh,omitempty"`
	Force    calendar.Span    `json:"force,omitzero"`
	Page     runs.Page        `json:"page,omitzero"`
}

func call[T any](ctx context.Context, p Peer, method string, args arguments) (result T, err error) {
	if _, limited := ctx.Deadline(); !limited && !args.Wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	answered := liveness.Watch(ctx, probeAfter, p.alive, func() { hangUp(errHung) })
	data, err := p.post(ctx, method, args)
	answered()
	if err == nil {
		err = decodeReply(data, &result)
	}
	if _, answered := errors.AsType[*problem.Problem](err); err != nil && !answered {
		err = fmt.Errorf("the %s role at %s %w: %v", p.role, p.url, errSilent, err) //nolint:errorlint // a 503, whatever its cause
	}
	return result, err
}

func (p Peer) post(ctx context.Context, method string, args arguments) ([]byte, error) {
	body, err := json.Marshal(args)
	if err != nil {
		return nil, err
	}
	reply, err := p.Post(ctx, Prefix+p.role+"/"+method, body)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	switch {
	case reply.StatusCode == http.StatusOK:
		data := bytes.NewBuffer(make([]byte, 0, min(max(reply.ContentLength, 0), largestCall)+bytes.MinRead))
		_, err := data.ReadFrom(reply.Body)
		return data.Bytes(), err
	case reply.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("it refuses this process's token: give all roles the same one")
	case reply.Header.Get(roleHeader) != p.role: // not the method's own failure
		return nil, errors.New(problem.Read(reply).Detail)
	}
	return nil, problem.Read(reply)
}

const roleHeader = "Millrace-Role"

// serve adds one method of a role.
func serve[T any](router gin.IRoutes, role, method string, do func(context.Context, arguments) (T, error)) {
	router.POST(Prefix+role+"/"+method, func(c *gin.Context) {
		c.Header(roleHeader, role)
		var args arguments
		if err := json.NewDecoder(io.LimitReader(c.Request.Body, largestCall)).Decode(&args); err != nil {
			problem.Write(c.Writer, problem.Invalid("cannot read the call: %v", err))
			return
		}
		var data []byte
		result, err := do(c.Request.Context(), args)
		if err == nil {
			data, err = encodeReply(result)
		}
		if err != nil {
			_ = c.Error(err) // for the request's log line
			problem.Write(c.Writer, err)
			return
		}
		c.Header("Content-Length", strconv.Itoa(len(data)))
		c.Data(http.StatusOK, "application/octet-stream", data)
	})
}

// encodeReply writes the JSON and then any blocks, each after its size.
func encodeReply(result any) ([]byte, error) {
	text, err := json.Marshal(result)
	data := append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
	if r, ok := result.(*partial.Result); ok {
		for _, b := range r.Blocks {
			start := len(data)
			data = column.AppendBlock(append(data, make([]byte, 8)...), b)
			binary.LittleEndian.PutUint64(data[start:], uint64(len(data)-start-8))
		}
	}
	return data, err
}

func decodeReply(data []byte, result any) error {
	for first := true; first || len(data) > 0; first = false {
		if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
			return errors.New("its reply is not whole, or not Millrace's")
		}
		part := data[8:][:binary.LittleEndian.Uint64(data)]
		data = data[8+len(part):]
		r, hasBlocks := result.(*partial.Result)
		if first || !hasBlocks {
			if err := json.Unmarshal(part, result); err != nil {
				return fmt.Errorf("cannot read its reply: %w", err)
			}
			continue
		}
		b, err := column.DecodeBlock(part)
		if err != nil {
			return err
		}
		r.Blocks = append(r.Blocks, b)
	}
	return nil
}
