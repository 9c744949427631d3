package plan

import (
	"time"

	"github.com/weirstream/weir/record"
)

// The host adds these steps where a source or a sink needs them. Each emits its input's columns.

// Normalize turns the changes of a source with a primary key into a clean changelog, by keeping each key's row.
// A new key gives +I, a changed row -U and +U, a row that it already has nothing, and a delete -D with the whole
// previous row, or nothing for an unknown key. So a change that arrives twice counts once.
type Normalize struct {
	Keys []int
	// Upserts says that the source has no -U, and that its deletes have only the key.
	Upserts bool
	TTL     time.Duration
}

// Settle turns a changelog into upserts for a sink whose key is not known to be unique in it, as after
// UPDATE t SET id = id + 1. It keeps each key's live rows, emits the latest as +I or +U, and -D when none is left.
type Settle struct{ Keys []int }

// Final keeps the live rows of a changelog, and emits them as inserts, in order of arrival, when the input ends.
type Final struct{}

// Schema implements Op.
func (*Normalize) Schema(in record.Schema) record.Schema { return in }

// Schema implements Op.
func (*Settle) Schema(in record.Schema) record.Schema { return in }

// Schema implements Op.
func (*Final) Schema(in record.Schema) record.Schema { return in }
