// Package tableformat binds a format to a table's columns, for any connector that has one.
package tableformat

import (
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Codec is a format, and the columns of a table that it holds. It is safe for concurrent use.
type Codec struct {
	formats.Format
	// Name is the value of the format option.
	Name string
	// Held has, for each column of the format's batches, its place in the table's batches.
	Held []int

	// used are the columns of the table's batches.
	used []plan.Column
}

// ForReading sets up the format that the option prefix+"format" names, with the options under prefix+NAME+".". The prefix is
// "", "key." or "value.". The format gets the columns for which holds is true, in the table's order.
func ForReading(t *plan.Table, opts options.Set, prefix string, holds func(plan.Column) bool) (*Codec, error) {
	return newCodec(t, opts, prefix, holds, false)
}

// ForWriting is [ForReading] for a sink.
func ForWriting(t *plan.Table, opts options.Set, prefix string, holds func(plan.Column) bool) (*Codec, error) {
	return newCodec(t, opts, prefix, holds, true)
}

func newCodec(t *plan.Table, opts options.Set, prefix string, holds func(plan.Column) bool, writing bool) (*Codec, error) {
	c := &Codec{Name: strings.ToLower(opts.Required(prefix + "format"))}
	if err := opts.Err(); err != nil {
		return nil, err
	}
	spec := formats.Spec{Options: opts.Under(prefix + c.Name + "."), Module: t.Module, Zone: t.Zone, Writing: writing}
	for _, column := range t.Columns {
		if holds(column) {
			held := column
			held.Metadata = strings.TrimPrefix(held.Metadata, "value.")
			spec.Columns = append(spec.Columns, held)
			if !column.Unused {
				c.Held = append(c.Held, len(c.used))
			}
		}
		if !column.Unused {
			c.used = append(c.used, column)
		}
	}
	var err error
	if c.Format, err = formats.New(c.Name, spec); err != nil {
		return nil, err
	}
	return c, opts.Err()
}

// Except returns a holds for [ForReading] and [ForWriting] that leaves out the connector's own metadata.
func Except(metadata map[string]*record.Type) func(plan.Column) bool {
	return func(c plan.Column) bool { return metadata[c.Metadata] == nil }
}

// local is what one worker keeps for a codec.
type local struct {
	format  formats.Format
	decoder formats.Decoder
	encoder formats.Encoder
	joined  record.Batch
	own     []*record.Vector
}

func (c *Codec) local(w *plan.Worker) *local {
	return plan.Local(w, c, func() *local { return &local{} })
}

// Decoder returns the worker's decoder.
func (c *Codec) Decoder(w *plan.Worker) formats.Decoder { return c.FileDecoder(w, c.Format) }

// FileDecoder returns the worker's decoder for a format that Start returned. Only the latest is kept.
func (c *Codec) FileDecoder(w *plan.Worker, f formats.Format) formats.Decoder {
	l := c.local(w)
	if l.format != f {
		l.format, l.decoder = f, f.NewDecoder()
	}
	return l.decoder
}

// Fill adds a value to v, which is empty, for each row. Origins has each row's record.
type Fill func(column plan.Column, v *record.Vector, origins []int32)

// Join returns a batch with all of the table's columns: those that were decoded, and the rest from fill.
// It is valid until the worker's next Join.
func (c *Codec) Join(w *plan.Worker, decoded *record.Batch, fill Fill) *record.Batch {
	if len(c.Held) == len(c.used) {
		return decoded
	}
	l := c.local(w)
	if l.own == nil {
		l.own = make([]*record.Vector, len(c.used))
		for i, column := range c.used {
			l.own[i] = record.NewVector(column.Type)
		}
	}
	columns, held := l.joined.Columns[:0], 0
	for i, v := range l.own {
		if held < len(c.Held) && c.Held[held] == i {
			v = decoded.Columns[held]
			held++
		} else {
			v.Reset()
			fill(c.used[i], v, decoded.Origins)
		}
		columns = append(columns, v)
	}
	l.joined = *decoded
	l.joined.Columns = columns
	return &l.joined
}

// Encode is [formats.Encoder.Encode] with the worker's encoder, for a batch that has all of the table's columns.
func (c *Codec) Encode(
	w *plan.Worker, data []byte, records []record.Span, b *record.Batch, lines bool, fail plan.Fail,
) ([]byte, []record.Span, error) {
	l := c.local(w)
	if l.encoder == nil {
		l.encoder = c.NewEncoder()
	}
	if len(c.Held) < len(c.used) {
		b = b.Pick(c.Held)
	}
	return l.encoder.Encode(data, records, b, lines, fail)
}

// Lines is a batch as lines of text.
type Lines struct {
	Data []byte
	// Records has each row's span of Data, without its line end. It is empty for a row that failed.
	Records []record.Span
}

// EncodeLines returns a batch as lines, which are valid until the worker's next call.
func (c *Codec) EncodeLines(w *plan.Worker, b *record.Batch, fail plan.Fail) (*Lines, error) {
	lines := plan.Local(w, c.local(w), func() *Lines { return &Lines{} })
	var err error
	lines.Data, lines.Records, err = c.Encode(w, lines.Data[:0], lines.Records[:0], b, true, fail)
	return lines, err
}

// Accepts says which changes a sink can write in this format.
func (c *Codec) Accepts() connectors.Accepts {
	if c.Changelog() {
		return connectors.Changes
	}
	return connectors.Inserts
}
