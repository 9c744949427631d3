package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/retry"
)

// ledger is one writer's rows in the commit table. Part 0 is its marker. Parts from 1 on exist only while an epoch is
// being written over several connections.
type ledger struct {
	table string
	// writer has the values of job, writer and target.
	writer []any
}

const (
	ledgerColumns = ` (
  job VARCHAR(255) NOT NULL,
  writer VARCHAR(255) NOT NULL,
  target VARCHAR(64) NOT NULL,
  part SMALLINT NOT NULL,
  run VARCHAR(64) NOT NULL,
  owner VARCHAR(64) NOT NULL,
  epoch BIGINT UNSIGNED NOT NULL,
  done BOOLEAN NOT NULL,
  updated_at TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  PRIMARY KEY (job, writer, target, part)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COLLATE utf8mb4_bin`
	ofWriter  = " job = ? AND writer = ? AND target = ?"
	forUpdate = " FOR UPDATE"
)

func (l ledger) selectAll() string {
	return "SELECT part, run, owner, epoch, done FROM " + l.table + " WHERE" + ofWriter
}

func (l ledger) insert() string {
	return "INSERT INTO " + l.table + " (part, run, owner, epoch, done, job, writer, target) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
}

func (l ledger) updateMarker() string {
	return "UPDATE " + l.table + " SET run = ?, owner = ?, epoch = ? WHERE part = 0 AND" + ofWriter
}

func (l ledger) deleteParts() string {
	return "DELETE FROM " + l.table + " WHERE part > 0 AND" + ofWriter
}

func (l ledger) args(first ...any) []any { return slices.Concat(first, l.writer) }

// prepare creates the table if it is missing, unless this is only a check, and verifies the rights to use it.
func (l ledger) prepare(ctx context.Context, conn *session, check bool) error {
	err := conn.rehearse(ctx, l.selectAll())
	if create := "CREATE TABLE IF NOT EXISTS " + l.table + ledgerColumns; hasNumber(err, errNoSuchTable) {
		if check {
			return conn.rehearse(ctx, create)
		}
		err = conn.exec(ctx, create)
	}
	for _, statement := range []string{l.insert(), l.updateMarker(), l.deleteParts()} {
		if err == nil {
			err = conn.rehearse(ctx, statement)
		}
	}
	return err
}

// entries are a writer's rows.
type entries struct {
	marker epochs.Marker
	// divided is the epoch whose parts are listed.
	divided       epochs.Marker
	parts, undone int
}

// partsOf returns the number of parts into which an epoch was divided, or 0.
func (e entries) partsOf(m epochs.Marker) int {
	if e.divided.Run != m.Run || e.divided.Epoch != m.Epoch {
		return 0
	}
	return e.parts
}

func (l ledger) read(ctx context.Context, conn *session, locking string) (e entries, err error) {
	rows, err := conn.query(ctx, l.selectAll()+locking, l.writer...)
	for _, row := range rows {
		m := epochs.Marker{Run: row["run"], Owner: row["owner"]}
		m.Epoch, _ = strconv.ParseUint(row["epoch"], 10, 64) // The column is a number.
		if row["part"] == "0" {
			e.marker = m
			continue
		}
		if e.divided, e.parts = m, e.parts+1; row["done"] == "0" {
			e.undone++
		}
	}
	if e.parts > maxParallelism {
		return e, fmt.Errorf("the commit table %s lists %d parts for this job, more than weir writes", l.table, e.parts)
	}
	return e, err
}

var errMarkerMoved = retry.Transient(errors.New("the commit marker has changed"))

// lock holds the writer's rows until the transaction ends. It fails for a process that has been replaced.
func (l ledger) lock(ctx context.Context, conn *session, tx *epochs.Transaction) (entries, error) {
	e, err := l.read(ctx, conn, forUpdate)
	switch {
	case err != nil:
		return e, err
	case e.marker != tx.Previous:
		return e, errMarkerMoved
	case e.divided.Run == tx.Next.Run && e.divided.Epoch > tx.Next.Epoch && e.undone < e.parts:
		return e, fmt.Errorf("%w: a part of epoch %d is committed, but the checkpoint is of epoch %d; resume from the latest checkpoint, or start over with --fresh",
			connectors.ErrAhead, e.divided.Epoch, tx.Next.Epoch)
	}
	return e, nil
}

// mark moves the marker on from what lock found.
func (l ledger) mark(ctx context.Context, conn *session, found entries, next epochs.Marker) error {
	if found.parts > 0 {
		if err := conn.exec(ctx, l.deleteParts(), l.writer...); err != nil {
			return err
		}
	}
	if found.marker != (epochs.Marker{}) {
		return conn.exec(ctx, l.updateMarker(), l.args(next.Run, next.Owner, next.Epoch)...)
	}
	return l.add(ctx, conn, 0, next)
}

func (l ledger) add(ctx context.Context, conn *session, part int, m epochs.Marker) error {
	err := conn.exec(ctx, l.insert(), l.args(part, m.Run, m.Owner, m.Epoch, part == 0)...)
	if hasNumber(err, errDuplicate) {
		return errMarkerMoved
	}
	return err
}

func (l ledger) listParts(ctx context.Context, conn *session, m epochs.Marker, parts int) error {
	err := conn.exec(ctx, l.deleteParts(), l.writer...)
	for part := 1; part <= parts && err == nil; part++ {
		err = l.add(ctx, conn, part, m)
	}
	return err
}

// takePart marks a part as done, if it is due. The caller must write its rows in the same transaction.
func (l ledger) takePart(ctx context.Context, conn *session, m epochs.Marker, part int) (due bool, err error) {
	result, err := conn.conn.ExecContext(ctx, "UPDATE "+l.table+" SET done = TRUE WHERE NOT done AND part = ? AND run = ? AND epoch = ? AND"+ofWriter,
		l.args(part+1, m.Run, m.Epoch)...)
	if err != nil {
		return false, classify(err)
	}
	changed, err := result.RowsAffected()
	return changed == 1, err
}
