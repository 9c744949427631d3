package mysql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// writer is what the two kinds of sink share: the table's facts, the encoding and the connections.
type writer struct {
	*settings
	env    connectors.Env
	server *server

	// columns has the column for each field. all and key are positions in it.
	columns    []*column
	all, key   []int
	layoutJSON []byte
	// largestRow is the most bytes of a tuple that the server takes.
	largestRow int
	// otherKeys says that a row can collide with one that has another key.
	otherKeys bool
	// ordered, if not empty, is why changes to different keys must be made one by one and in order.
	ordered string
	// seesTriggers says that the account would have been shown the table's triggers.
	seesTriggers bool

	lanes [maxParallelism]lane
	// claim, if set, is run on each new connection.
	claim func(ctx context.Context, conn *session, lane int) error
}

func newWriter(s *settings) *writer {
	w := &writer{settings: s}
	for _, name := range s.declared.PrimaryKey {
		w.key = append(w.key, s.schema.LooseIndex(name))
	}
	for i := range s.schema {
		w.all = append(w.all, i)
	}
	return w
}

func (w *writer) Info() connectors.SinkInfo {
	return connectors.SinkInfo{Identity: w.identity(), Guarantee: connectors.AtLeastOnce, Accepts: connectors.Upserts, Key: w.key}
}

// open checks the job against the real table. It returns a session for further checks, which the caller closes.
func (w *writer) open(ctx context.Context, env connectors.Env) (conn *session, err error) {
	w.env = env
	if w.server, err = newServer(w.settings, env.Log); err != nil {
		return nil, err
	}
	if conn, err = w.server.connect(ctx); err != nil {
		return nil, err
	}
	t, err := describeTable(ctx, conn, w.settings)
	if err != nil {
		return conn, err
	}
	if w.columns, err = t.match(w.settings, (*column).takes); err != nil {
		return conn, err
	}
	if _, err := w.newEncoder(); err != nil {
		return conn, err
	}
	if err := errors.Join(w.checkColumns(t), w.chooseKey(t)); err != nil {
		return conn, err
	}
	return conn, w.inspect(ctx, conn)
}

func (w *writer) checkColumns(t *table) error {
	for _, c := range t.columns {
		i := slices.Index(w.columns, c)
		var fault string
		switch {
		case i < 0 && !c.nullable && !c.hasDefault && !c.autoIncrement && !c.generated && c.typeName != "enum":
			fault = "is NOT NULL with no default, and the job does not write it; add it to the job, or give it a default"
		case i >= 0 && c.generated:
			fault = "is generated, and cannot be written; leave it out of the job"
		case i >= 0 && slices.Contains(w.columns[i+1:], c):
			fault = "matches two of the job's fields; rename one"
		default:
			continue
		}
		return fmt.Errorf("the column %s of %s %s", quoteName(c.name), quoteName(t.name), fault)
	}
	return nil
}

// chooseKey finds the unique key by which rows are replaced: the declared one, or for a URL the table's own.
func (w *writer) chooseKey(t *table) error {
	var declared []*column
	for _, k := range w.key {
		declared = append(declared, w.columns[k])
	}
	chosen := slices.IndexFunc(t.keys, func(k uniqueKey) bool {
		if declared == nil {
			return w.declared.Module && k.within(w.columns) && !k.nullable()
		}
		return k.within(declared) && len(k.columns) == len(declared)
	})
	switch {
	case chosen < 0 && declared != nil:
		names := quoteNames(namesOf(declared))
		return fmt.Errorf("the table %s has no primary or unique key on (%s), so an update would not replace its row; declare the table's own key, or run: ALTER TABLE %[1]s ADD UNIQUE (%[2]s);",
			quoteName(t.name), names)
	case chosen < 0:
		return nil
	case declared == nil:
		for _, c := range t.keys[chosen].columns {
			w.key = append(w.key, slices.Index(w.columns, c))
		}
	}
	w.noteSpellings()
	for i, k := range t.keys {
		numbered := slices.ContainsFunc(k.columns, func(c *column) bool { return c.autoIncrement && !slices.Contains(w.columns, c) })
		if k.partial || i != chosen && !numbered && !t.keys[chosen].within(k.columns) {
			w.otherKeys, w.ordered = true, "the unique key "+quoteName(k.name)
		}
	}
	return nil
}

// noteSpellings keeps two spellings of one key in order. They would go to two connections, and race for one row.
func (w *writer) noteSpellings() {
	for _, k := range w.key {
		switch c := w.columns[k]; {
		case c.comparesSpelling(w.schema[k].Type):
		case !c.isCharacters():
			// Nor can a delete be told to spare another spelling, as collapsing needs.
			w.ordered = "a key of the type " + c.typeName
		default:
			if w.env.Stateful && strings.HasSuffix(c.collation, "_ci") {
				w.env.Log.Warn("keys that differ only in case will share a row; the collation utf8mb4_bin keeps them apart", "sink", w.identity(), "column", c.name)
			}
			w.keepOrder("a key in the collation " + c.collation + ", where texts that differ can be equal; utf8mb4_bin has no such limit")
		}
	}
}

// keepOrder leaves the sink one connection.
func (w *writer) keepOrder(reason string) {
	if w.parallelism > 1 {
		w.env.Log.Warn("sink.parallelism is not used: the order of rows matters to a table with "+reason, "sink", w.identity())
		w.parallelism = 1
	}
}

// triggerPrivilege finds the account's right to see a table's triggers. One that it has through a role is not found.
const triggerPrivilege = `SELECT 1 FROM (
	SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES UNION ALL
	SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE DATABASE() LIKE TABLE_SCHEMA UNION ALL
	SELECT GRANTEE, PRIVILEGE_TYPE FROM information_schema.TABLE_PRIVILEGES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ?
) granted WHERE PRIVILEGE_TYPE = 'TRIGGER' AND REPLACE(GRANTEE, '''', '') = CURRENT_USER()`

// inspect learns the server's limits and the table's side effects, and checks the right to write.
func (w *writer) inspect(ctx context.Context, conn *session) error {
	facts, err := conn.query(ctx, `SELECT @@max_allowed_packet AS packet, COALESCE(
		(SELECT 'a trigger' FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = ? LIMIT 1),
		(SELECT 'a foreign key to itself' FROM information_schema.REFERENTIAL_CONSTRAINTS
			WHERE CONSTRAINT_SCHEMA = DATABASE() AND TABLE_NAME = ? AND REFERENCED_TABLE_NAME = TABLE_NAME LIMIT 1),
		(SELECT 'system versioning' FROM information_schema.TABLES
			WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ? AND TABLE_TYPE = 'SYSTEM VERSIONED' LIMIT 1)) AS effect`,
		w.tableName, w.tableName, w.tableName)
	if err != nil {
		return err
	}
	if effect, ok := facts[0]["effect"]; ok {
		w.ordered = effect
	}
	if w.ordered != "" {
		w.keepOrder(w.ordered)
	}
	granted, err := conn.query(ctx, triggerPrivilege, w.tableName)
	if err != nil {
		return err
	}
	w.seesTriggers = len(granted) > 0
	l := layout{Key: w.key}
	for i, c := range w.columns {
		l.Columns = append(l.Columns, layoutColumn{c.name, c.family == timestamps, c.isCharacters() && slices.Contains(w.key, i)})
	}
	if w.layoutJSON, err = json.Marshal(l); err != nil {
		return err
	}
	s := w.statementsFor(l)
	packet, _ := strconv.Atoi(facts[0]["packet"]) // It is a number.
	w.largestRow = packet - len(s.insertHead) - len(s.insertTail) - 16
	return conn.rehearse(ctx, s.sample())
}

func (w *writer) tooLarge(size int) error {
	return fmt.Errorf("the row takes %d bytes in SQL, and the server's max_allowed_packet leaves room for %d; raise that", size, w.largestRow)
}

func (w *writer) encode(worker *plan.Worker, b *record.Batch, fail plan.Fail) (unit []byte, rows int, err error) {
	return plan.Local(worker, w, func() *encoder {
		e, _ := w.newEncoder() // It worked in open.
		return e
	}).encode(b, fail)
}

// connected returns a lane whose connection has just answered. One that the server has dropped, as after
// wait_timeout, is replaced without using up a retry.
func (w *writer) connected(ctx context.Context, n int) (*lane, error) {
	l := &w.lanes[n]
	if l.conn.alive(ctx) {
		return l, nil
	}
	return l, w.server.outlast(ctx, func() (err error) {
		l.disconnect()
		if l.conn, err = w.server.connect(ctx); err != nil {
			return err
		}
		// Locks on the gaps between rows would make writers of different keys deadlock.
		if err = l.conn.exec(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"); err == nil && w.claim != nil {
			err = w.claim(ctx, l.conn, n)
		}
		return err
	})
}

// transact runs work in a transaction on a lane.
func (w *writer) transact(ctx context.Context, n int, work func(*lane) error) error {
	l, err := w.connected(ctx, n)
	if err == nil {
		err = l.conn.exec(ctx, "BEGIN")
	}
	if err == nil {
		err = work(l)
	}
	if err == nil {
		err = l.conn.exec(ctx, "COMMIT")
	}
	if err != nil {
		l.disconnect()
	}
	return err
}

// inParallel runs work for each share of the rows. A share that fails leaves the others to finish.
func inParallel(parts int, work func(share) error) error {
	errs := make([]error, parts)
	var all sync.WaitGroup
	for part := range parts {
		all.Go(func() { errs[part] = work(share{part, parts}) })
	}
	all.Wait()
	return worst(errs)
}

func (w *writer) disconnect() {
	for i := range w.lanes {
		w.lanes[i].disconnect()
	}
}

func (w *writer) Close() error {
	w.disconnect()
	return w.server.close()
}
