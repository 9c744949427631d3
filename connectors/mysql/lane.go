package mysql

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"strings"
	"unsafe"
)

const (
	// A lane gathers this many bytes of rows, or of rows that it can collapse, before it sends them.
	gatherSize, collapseSize = 256 << 10, 8 << 20
	collapseRows             = 1 << 17
	statementSize            = 1 << 20
	// From 1,000 values on, MariaDB turns a list into a subquery.
	deleteRows = 400
)

// lane is one of a sink's connections, with memory that is used again.
type lane struct {
	conn      *session
	tuples    []byte
	changes   []change
	latest    map[string]int
	queue     []*change
	statement []byte
}

func (l *lane) disconnect() {
	l.conn.close()
	l.conn = nil
}

// change is a row to write. One with no values is a delete.
type change struct {
	key, values []byte
	unit, row   int32
	// earlier is the position, plus one, of the change to the same key that this one replaces.
	earlier int32
	// replaced says that a later row has the key, cleared that this or an earlier change deleted it, and doomed that a
	// delete follows this row.
	replaced, cleared, doomed bool
}

// share is one of the parts into which rows are divided: by key, or by unit if they have none.
// A part that was committed is not replayed, so the division belongs to the stored format.
type share struct{ part, parts int }

var whole = share{0, 1}

// has reports whether a key is the share's. Even a binary collation ignores the spaces that end a text, so the hash
// leaves out all that could spell them before a quote, plainly or in hex.
func (s share) has(key []byte) bool {
	var hash uint32
	for piece := range bytes.SplitSeq(key, []byte("'")) {
		hash = crc32.Update(hash, crc32.IEEETable, bytes.TrimRight(piece, " 20"))
	}
	return hash%uint32(s.parts) == uint32(s.part)
}

// rejecter takes a row that the server refuses. id tells the row from the others of its transaction.
type rejecter func(id string, row []byte, cause error) error

// delivery writes a share of some units within a lane's open transaction.
type delivery struct {
	*writer
	*lane
	statements
	reject     rejecter
	collapsing bool
}

func (w *writer) deliver(ctx context.Context, l *lane, units iter.Seq2[[]byte, error], mine share, reject rejecter) error {
	d := &delivery{writer: w, lane: l, reject: reject}
	d.reset()
	var current []byte
	number := -1
	for unit, err := range units {
		if err != nil {
			return err
		}
		number++
		described, rows := cutPiece(unit)
		if !bytes.Equal(described, current) {
			current = bytes.Clone(described)
			if err := d.useLayout(ctx, current); err != nil {
				return err
			}
		}
		if len(d.Key) == 0 && number%mine.parts != mine.part {
			continue
		}
		d.gather(rows, number, mine)
		if len(d.tuples) >= collapseSize || len(d.changes) >= collapseRows || len(d.tuples) >= gatherSize && !d.collapsing {
			if err := d.flush(ctx); err != nil {
				return err
			}
		}
	}
	return d.flush(ctx)
}

func (d *delivery) useLayout(ctx context.Context, described []byte) error {
	if err := d.flush(ctx); err != nil {
		return err
	}
	var l layout
	if err := json.Unmarshal(described, &l); err != nil {
		return fmt.Errorf("the checkpoint's rows were not written for MySQL: %w", err)
	}
	d.statements, d.collapsing = d.statementsFor(l), len(l.Key) > 0 && d.ordered == "" && d.seesTriggers
	// Otherwise the zone stays the server's, which is the one that defaults such as NOW() expect.
	if slices.ContainsFunc(l.Columns, func(c layoutColumn) bool { return c.Instant }) {
		return d.conn.exec(ctx, "SET time_zone = '+00:00'")
	}
	return nil
}

func (d *delivery) reset() {
	d.tuples, d.changes = d.tuples[:0], d.changes[:0]
	if clear(d.latest); d.latest == nil {
		d.latest = map[string]int{}
	}
}

// keep copies a tuple. If d.tuples moves as it grows, earlier copies stay good where they are.
func (d *delivery) keep(tuple []byte) []byte {
	d.tuples = append(d.tuples, tuple...)
	return d.tuples[len(d.tuples)-len(tuple):]
}

func (d *delivery) gather(rows []byte, unit int, mine share) {
	for row := int32(0); len(rows) > 0; row++ {
		var key, values []byte
		if len(d.Key) > 0 {
			key, rows = cutPiece(rows)
		}
		values, rows = cutPiece(rows)
		if mine.parts > 1 && key != nil && !mine.has(key) {
			continue
		}
		c := change{key: d.keep(key), values: d.keep(values), unit: int32(unit), row: row, cleared: len(values) == 0}
		if d.collapsing {
			name := unsafe.String(&c.key[0], len(c.key))
			if i, ok := d.latest[name]; ok {
				earlier := &d.changes[i]
				if len(values) == 0 {
					earlier.doomed = len(earlier.values) > 0
					continue
				}
				earlier.replaced = true
				c.earlier, c.cleared = int32(i+1), earlier.cleared || earlier.doomed
			}
			d.latest[name] = len(d.changes)
		}
		d.changes = append(d.changes, c)
	}
}

// flush sends what was gathered. Collapsed, that is three runs of large statements, however deletes and upserts
// alternated: the deletes that came before each key's last row, those rows, and the deletes that came after.
// A row that is to be deleted is still written, since it may take the place of a key that is spelled otherwise.
func (d *delivery) flush(ctx context.Context) error {
	defer d.reset()
	if d.collapsing {
		if err := d.send(ctx, d.pick(func(c *change) bool { return !c.replaced && c.cleared }), true); err != nil {
			return err
		}
		if err := d.send(ctx, d.pick(func(c *change) bool { return !c.replaced && len(c.values) > 0 }), false); err != nil {
			return err
		}
		return d.send(ctx, d.pick(func(c *change) bool { return !c.replaced && c.doomed }), true)
	}
	for rest := d.pick(func(*change) bool { return true }); len(rest) > 0; {
		run := 1
		for run < len(rest) && rest[run].cleared == rest[0].cleared {
			run++
		}
		if err := d.send(ctx, rest[:run], rest[0].cleared); err != nil {
			return err
		}
		rest = rest[run:]
	}
	return nil
}

func (d *delivery) pick(wanted func(*change) bool) []*change {
	d.queue = d.queue[:0]
	for i := range d.changes {
		if wanted(&d.changes[i]) {
			d.queue = append(d.queue, &d.changes[i])
		}
	}
	return d.queue
}

// send cuts rows into statements.
func (d *delivery) send(ctx context.Context, rows []*change, deleting bool) error {
	most, room := d.statementRows, min(statementSize, d.largestRow)
	if deleting {
		most, room = min(most, deleteRows), room/4
	}
	for len(rows) > 0 {
		n := 0
		for size := 0; n < min(most, len(rows)); n++ {
			if size += len(rows[n].key) + len(rows[n].values) + 1; size > room && n > 0 {
				break
			}
		}
		if err := d.execute(ctx, rows[:n], deleting); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}

// execute runs one statement. If the server refuses a row it undoes that statement alone, so halving finds the row.
func (d *delivery) execute(ctx context.Context, rows []*change, deleting bool) error {
	switch size := len(rows[0].values); {
	case deleting:
		d.statement = d.appendDelete(d.statement[:0], rows)
	case size > d.largestRow: // The limit has fallen since the row was spooled.
		return d.refused(ctx, rows[0], false, d.tooLarge(size))
	default:
		d.statement = d.appendInsert(d.statement[:0], rows)
	}
	err := d.conn.exec(ctx, unsafe.String(&d.statement[0], len(d.statement)))
	switch {
	case !refusesRow(err):
		return err
	case len(rows) == 1:
		return d.refused(ctx, rows[0], deleting, err)
	}
	if err := d.execute(ctx, rows[:len(rows)/2], deleting); err != nil {
		return err
	}
	return d.execute(ctx, rows[len(rows)/2:], deleting)
}

var errOtherKey = errors.New("a row with another key has the same value in a unique index")

// refused reports a change, and then writes the row that the key would have kept had nothing been collapsed.
func (d *delivery) refused(ctx context.Context, c *change, deleting bool, cause error) error {
	id, what, columns, tuple := fmt.Sprint(c.unit, c.row, deleting), "the row", d.Columns, c.values
	if deleting {
		what, columns, tuple = "to delete the row", d.keyColumns(), c.key
	}
	if hasNumber(cause, errOverflow) && strings.Contains(cause.Error(), largestInteger+" + ") {
		cause = errOtherKey
	}
	err := d.reject(id, tupleJSON(columns, tuple), fmt.Errorf("the table %s refused %s: %w", quoteName(d.tableName), what, cause))
	if err != nil || deleting || c.earlier == 0 {
		return err
	}
	earlier := &d.changes[c.earlier-1]
	if len(earlier.values) == 0 || earlier.doomed {
		return nil
	}
	return d.execute(ctx, []*change{earlier}, false)
}
