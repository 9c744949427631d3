package mysql

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Below this many bytes, an epoch is not worth the two further transactions that dividing it takes.
const divideFrom = 256 << 10

// committer writes epochs exactly once.
//
// On one connection, an epoch's rows and its marker are one transaction. Several connections cannot share one, so a
// divided epoch takes three steps: list its parts in the commit table; commit each part together with its own entry
// there; move the marker and drop the list. A replay does the parts that are not yet done.
type committer struct {
	*writer
	ledger ledger
	// owner is that of this process's markers, once it has committed one.
	owner string
}

func (c *committer) Open(ctx context.Context, env connectors.Env) error {
	conn, err := c.open(ctx, env)
	defer conn.close()
	if err != nil {
		return err
	}
	c.ledger, c.claim = ledger{quoteName(c.commitTable), []any{env.Job, env.Step, c.tableName}}, c.takeLock
	if err := c.checkTransactional(ctx, conn, c.tableName); err != nil {
		return err
	}
	if err := c.ledger.prepare(ctx, conn, env.Check); isDenied(err) {
		return fmt.Errorf("writing exactly once needs SELECT, INSERT, UPDATE and DELETE on the table %s, and CREATE if it is missing (%w); grant those, or set %s to at-least-once",
			c.ledger.table, err, guaranteeOption)
	} else if err != nil {
		return fmt.Errorf("the commit table %s (sink.commit-table): %w", c.ledger.table, err)
	}
	return c.checkTransactional(ctx, conn, c.commitTable)
}

func (c *committer) checkTransactional(ctx context.Context, conn *session, table string) error {
	found, err := conn.query(ctx, `SELECT t.ENGINE AS engine FROM information_schema.TABLES t JOIN information_schema.ENGINES e USING (ENGINE)
		WHERE t.TABLE_SCHEMA = DATABASE() AND t.TABLE_NAME = ? AND e.TRANSACTIONS <> 'YES'`, table)
	if len(found) > 0 {
		return fmt.Errorf("the table %s is stored by %s, which has no transactions; run ALTER TABLE %[1]s ENGINE = InnoDB, or set %[3]s to at-least-once",
			quoteName(table), found[0]["engine"], guaranteeOption)
	}
	return err
}

func (c *committer) Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) ([]byte, error) {
	unit, _, err := c.encode(w, b, fail)
	return unit, err
}

// lockName is a literal for the named lock that a lane's connection holds. It is how a later process finds it.
func (c *committer) lockName(lane int) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.driver.DBName, c.commitTable, c.ledger.writer))
	return fmt.Sprintf("'weir-%x-%d'", digest[:20], lane)
}

func (c *committer) takeLock(ctx context.Context, conn *session, lane int) error {
	result, err := conn.query(ctx, "SELECT GET_LOCK("+c.lockName(lane)+", 2) AS taken")
	if err == nil && result[0]["taken"] != "1" {
		return errHeld
	}
	return err
}

var errHeld = errors.New("another connection is still writing for this job")

// Fence kills the connections of this writer's earlier processes. One that is frozen, or whose machine is gone, would
// otherwise keep its rows locked for hours.
func (c *committer) Fence(ctx context.Context) (marker epochs.Marker, err error) {
	c.disconnect()
	err = c.server.outlast(ctx, func() error {
		conn, err := c.server.connect(ctx)
		if err != nil {
			return err
		}
		defer conn.close()
		// A process that was itself replaced leaves its successor alone.
		entries, err := c.ledger.read(ctx, conn, "")
		if marker = entries.marker; err != nil || c.owner != "" && marker.Owner != c.owner {
			return err
		}
		if err := c.killLanes(ctx, conn); err != nil {
			return err
		}
		// The locking read waits for a commit that is in doubt.
		entries, err = c.ledger.read(ctx, conn, forUpdate)
		marker = entries.marker
		return err
	})
	return marker, err
}

func (c *committer) killLanes(ctx context.Context, conn *session) error {
	var holders []string
	for lane := range maxParallelism {
		holders = append(holders, "IS_USED_LOCK("+c.lockName(lane)+") AS lane"+strconv.Itoa(lane))
	}
	result, err := conn.query(ctx, "SELECT "+strings.Join(holders, ", "))
	if err != nil {
		return err
	}
	for _, holder := range result[0] {
		id, _ := strconv.ParseUint(holder, 10, 64) // 0 is no connection's.
		if err := conn.exec(ctx, fmt.Sprint("KILL ", id)); hasNumber(err, errNotOwner) {
			return retry.Transient(fmt.Errorf("connection %d, of another user, is still writing for this job", id))
		} else if err != nil && !hasNumber(err, errNoSuchThread) {
			return err
		}
	}
	return nil
}

func (c *committer) Commit(ctx context.Context, tx *epochs.Transaction) error {
	err := c.commit(ctx, tx)
	if err == nil {
		c.owner = tx.Next.Owner
	} else if errors.Is(err, errHeld) {
		return retry.Transient(err) // Fence finds out whose it is.
	}
	return err
}

func (c *committer) commit(ctx context.Context, tx *epochs.Transaction) error {
	var rejecting sync.Mutex
	reject := func(id string, row []byte, cause error) error {
		rejecting.Lock()
		defer rejecting.Unlock()
		return tx.Reject(id, row, cause)
	}
	var parts int
	err := c.transact(ctx, 0, func(l *lane) (err error) {
		found, err := c.ledger.lock(ctx, l.conn, tx)
		if parts = found.partsOf(tx.Next); err != nil || parts > 0 {
			return err
		}
		if c.parallelism > 1 && isLarge(tx) {
			parts = c.parallelism
			return c.ledger.listParts(ctx, l.conn, tx.Next, parts)
		}
		if err := c.deliver(ctx, l, tx.Units(), whole, reject); err != nil {
			return err
		}
		return c.ledger.mark(ctx, l.conn, found, tx.Next)
	})
	if err != nil || parts == 0 {
		return err
	}
	err = inParallel(parts, func(mine share) error {
		return c.transact(ctx, mine.part, func(l *lane) error {
			if due, err := c.ledger.takePart(ctx, l.conn, tx.Next, mine.part); !due {
				return err
			}
			return c.deliver(ctx, l, tx.Units(), mine, reject)
		})
	})
	if err != nil {
		return err
	}
	return c.transact(ctx, 0, func(l *lane) error {
		found, err := c.ledger.lock(ctx, l.conn, tx)
		if err != nil {
			return err
		}
		if found.partsOf(tx.Next) != parts || found.undone > 0 {
			return errMarkerMoved
		}
		return c.ledger.mark(ctx, l.conn, found, tx.Next)
	})
}

func isLarge(tx *epochs.Transaction) bool {
	size := 0
	for unit, err := range tx.Units() {
		if size += len(unit); err == nil && size >= divideFrom { // An error comes again in delivery.
			return true
		}
	}
	return false
}
