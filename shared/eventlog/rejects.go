package eventlog

import (
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
)

// The columns of a block of rejects.
const (
	RejectTime   = "received_at"
	RejectLine   = "line"
	RejectField  = "field"
	RejectReason = "reason"
	RejectRaw    = "raw"
)

// RejectFields returns the columns of a block of rejects, without positions.
func RejectFields() []column.Field {
	return []column.Field{
		{Name: RejectTime, Type: column.Timestamp()},
		{Name: RejectLine, Type: column.Int()},
		{Name: RejectField, Type: column.String()},
		{Name: RejectReason, Type: column.String()},
		{Name: RejectRaw, Type: column.Bytes()},
	}
}

// AppendReject adds a row to a block of RejectFields.
func AppendReject(b *column.Block, received time.Time, r *event.Reject) {
	b.Columns[0].AppendInt(received.UnixMicro())
	b.Columns[1].AppendInt(int64(r.Line))
	b.Columns[2].AppendString(strings.ToValidUTF8(r.Field, "\uFFFD"))
	b.Columns[3].AppendString(strings.ToValidUTF8(r.Reason, "\uFFFD"))
	b.Columns[4].AppendBytes(r.Raw)
	b.Rows++
}
