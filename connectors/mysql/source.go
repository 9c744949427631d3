package mysql

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/record"
)

// source reads a table with one query in the order of its key. If that is cut off, another starts after the last key.
// A table with no key is read from its start again, and must begin with the same rows.
type source struct {
	*settings
	server *server
	// columns are read into fields, or all into one line of JSON. key is empty if the table has none.
	columns, key []*column
	asLines      bool
	bounds       string

	chunks  chan connectors.Chunk
	stop    context.CancelFunc
	reading sync.WaitGroup
	// The reading goroutine has these until it closes chunks.
	offset  int64
	cursor  cursor
	failure error
}

// cursor is the note of a position.
type cursor struct {
	Key   []string `json:"key,omitempty"`
	After [][]byte `json:"after,omitempty"`
	Done  bool     `json:"done,omitempty"`
	// Digest is that of all rows so far, if there is no key.
	Digest uint64 `json:"digest,omitempty"`
}

func (s *source) Info() connectors.SourceInfo {
	return connectors.SourceInfo{Identity: s.identity(), Guarantee: connectors.ExactlyOnce, Bounded: true}
}

func (s *source) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) (_ []connectors.Position, err error) {
	if s.server, err = newServer(s.settings, env.Log); err != nil {
		return nil, err
	}
	if err := s.inspect(ctx); err != nil {
		return nil, err
	}
	if len(resume) > 0 {
		s.offset = resume[0].Offset
		if err := json.Unmarshal([]byte(resume[0].Note), &s.cursor); err != nil {
			return nil, fmt.Errorf("the checkpoint's position is not one in a table: %w", err)
		}
		if s.offset > 0 && !s.cursor.Done && !slices.Equal(s.cursor.Key, namesOf(s.key)) {
			return nil, fmt.Errorf("reading %s stopped after %d rows, and the table's key has changed since; start over with --fresh", s.identity(), s.offset)
		}
	}
	s.cursor.Key = namesOf(s.key)
	start := s.position()
	if !env.Check {
		ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
		s.chunks = make(chan connectors.Chunk, 2)
		s.reading.Go(func() {
			defer close(s.chunks)
			s.failure = s.readAll(ctx)
		})
	}
	return start, nil
}

func (s *source) inspect(ctx context.Context) error {
	conn, err := s.server.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	t, err := describeTable(ctx, conn, s.settings)
	if err != nil {
		return err
	}
	// A job with no module, or whose module takes a string, asks for lines.
	s.asLines = s.declared.Module && len(s.schema) == 1 && s.schema[0].Name == "line" &&
		s.schema[0].Type.Kind == record.String && t.column("line", false) == nil
	if s.asLines {
		s.columns = t.columns
	} else if s.columns, err = t.match(s.settings, (*column).gives); err != nil {
		return err
	}
	if i := slices.IndexFunc(t.keys, func(k uniqueKey) bool { return !k.partial && !k.nullable() }); i >= 0 {
		s.key = t.keys[i].columns
	}
	if s.rangeColumn != "" {
		s.bounds = fmt.Sprintf("%s BETWEEN %d AND %d", quoteName(s.rangeColumn), s.lowest, s.highest)
	}
	if _, err := s.newDecoder(); err != nil {
		return err
	}
	query, _ := s.query()
	return conn.rehearse(ctx, query)
}

func (s *source) position() []connectors.Position {
	note, _ := json.Marshal(s.cursor) // Plain fields cannot fail.
	return []connectors.Position{{Partition: s.tableName, Offset: s.offset, Note: string(note)}}
}

// query selects the columns and then the key, of the rows after the cursor.
func (s *source) query() (query string, args []any) {
	var selected, conditions []string
	for _, c := range s.columns {
		if c.typeName == "bit" {
			selected = append(selected, "CAST("+quoteName(c.name)+" AS UNSIGNED)")
		} else {
			selected = append(selected, quoteName(c.name))
		}
	}
	after := ""
	for i, c := range s.key {
		value, placeholder := c.asCursor()
		selected = append(selected, value)
		if s.cursor.After == nil {
			continue
		}
		// Spelled out, this is a range of the index on both servers. (a, b) > (?, ?) is a scan.
		after += "(" + quoteName(c.name) + " > " + placeholder
		args = append(args, s.cursor.After[i])
		if i < len(s.key)-1 {
			after += " OR " + quoteName(c.name) + " = " + placeholder + " AND "
			args = append(args, s.cursor.After[i])
		}
	}
	if after != "" {
		conditions = append(conditions, after+strings.Repeat(")", len(s.key)))
	}
	if s.bounds != "" {
		conditions = append(conditions, s.bounds)
	}
	if len(selected) == 0 {
		selected = []string{"1"}
	}
	query = "SELECT " + strings.Join(selected, ", ") + " FROM " + quoteName(s.tableName)
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	if len(s.key) > 0 {
		query += " ORDER BY " + quoteNames(namesOf(s.key))
	}
	return query, args
}

// asCursor returns the expression that reads a key's value, and the one that takes that text back to compare as the
// column sorts. Left alone, text would compare with a number as a double, and with an ENUM by its spelling.
func (c *column) asCursor() (value, placeholder string) {
	name := quoteName(c.name)
	switch {
	case c.typeName == "enum" || c.typeName == "set" || c.typeName == "bit" || c.family == integers && c.least == 0:
		return "CAST(" + name + " AS UNSIGNED)", "CAST(? AS DECIMAL(20))"
	case c.family == integers:
		return name, "CAST(? AS SIGNED)"
	case c.family == decimals:
		return name, fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", c.size, c.scale)
	case c.family == floats:
		return name + " + 0e0", "?"
	case c.family == binaries:
		return name, "CAST(? AS BINARY)"
	}
	return name, "?"
}

var errProgressed = errors.New("the query was cut off after some rows")

func (s *source) readAll(ctx context.Context) error {
	for !s.cursor.Done {
		err := s.server.outlast(ctx, func() error {
			before := s.offset
			err := s.scan(ctx)
			if !retry.IsTransient(err) || ctx.Err() != nil || s.offset == before {
				return err
			}
			return errProgressed // The next outage gets its full time.
		})
		if err != nil && !errors.Is(err, errProgressed) {
			return err
		}
	}
	return io.EOF
}

func (s *source) scan(ctx context.Context) error {
	conn, err := s.server.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	// A slow sink holds the query up for longer than the minute that the server waits by default.
	if err := conn.exec(ctx, "SET time_zone = '+00:00', net_write_timeout = 86400, sql_select_limit = "+largestInteger); err != nil {
		return err
	}
	// Only a prepared statement returns all the digits of a FLOAT.
	query, args := s.query()
	prepared, err := conn.conn.PrepareContext(ctx, query)
	if err != nil {
		return classify(err)
	}
	defer prepared.Close()
	rows, err := prepared.QueryContext(ctx, args...)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	if len(s.key) == 0 {
		if err := s.passOverRead(rows); err != nil {
			return classify(err)
		}
	}
	return classify(s.stream(ctx, rows))
}

// passOverRead skips the rows that were read before a break, and checks that they are the same.
func (s *source) passOverRead(rows *sql.Rows) error {
	page := s.newPage()
	defer page.Release()
	targets := slices.Repeat([]any{&collector{page}}, page.width)
	var digest uint64
	for left := s.offset; left > 0 && rows.Next(); left-- {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		digest = page.digest(digest)
		page.values.Reset()
	}
	if err := rows.Err(); err != nil || digest == s.cursor.Digest {
		return err
	}
	return fmt.Errorf("reading %s stopped after %d rows, which have changed since or come in another order, and it has no primary key by which to go on; give it one, and start over with --fresh",
		s.identity(), s.offset)
}

func (s *source) stream(ctx context.Context, rows *sql.Rows) error {
	page := s.newPage()
	into := &collector{page}
	targets := slices.Repeat([]any{into}, page.width)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if into.size() >= connectors.ChunkSize {
			if err := s.emit(ctx, into.page); err != nil {
				return err
			}
			into.page = s.newPage()
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	s.cursor.Done = true
	return s.emit(ctx, into.page)
}

func (s *source) emit(ctx context.Context, p *page) error {
	chunk := connectors.Chunk{Partition: s.tableName, Bytes: int64(len(p.values.Data)), Live: []connectors.Partition{{Name: s.tableName}}}
	if rows := p.rows(); rows > 0 {
		chunk.Records, s.offset, s.cursor.After = p, s.offset+int64(rows), nil
		if len(s.key) == 0 {
			s.cursor.Digest = p.digest(s.cursor.Digest)
		}
		for k := range s.key {
			s.cursor.After = append(s.cursor.After, append([]byte{}, p.values.Bytes(p.at(rows-1, len(s.columns)+k))...))
		}
	}
	chunk.Progress = s.position()
	select {
	case s.chunks <- chunk:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *source) Read(ctx context.Context) (connectors.Chunk, error) {
	select {
	case chunk, ok := <-s.chunks:
		if !ok {
			return chunk, s.failure
		}
		return chunk, nil
	case <-ctx.Done():
		return connectors.Chunk{}, ctx.Err()
	}
}

func (*source) Commit(context.Context, []connectors.Position) error { return nil }

func (s *source) Close() error {
	if s.stop != nil {
		s.stop()
	}
	s.reading.Wait()
	return s.server.close()
}
