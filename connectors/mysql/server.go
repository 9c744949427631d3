package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/connectors/tlsconfig"
)

// server makes connections to one database.
type server struct {
	db      *sql.DB
	address string
	timeout time.Duration
	// patience is for a server that has answered before.
	patience retry.Policy
}

func newServer(s *settings, log *slog.Logger) (*server, error) {
	config, err := s.secured()
	if err != nil {
		return nil, err
	}
	config.Logger, config.MaxAllowedPacket, config.ConnectionAttributes = &mysql.NopLogger{}, 0, "program_name:weir"
	config.Params = map[string]string{
		// Without strictness the server cuts a value down to fit, and stores a new number for an id of 0.
		"sql_mode":   "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
		"autocommit": "1",
	}
	if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0) // To close a session is to end its transaction and free its locks.
	return &server{db, config.Addr, config.Timeout, retry.Policy{Log: log, Timeout: s.retryTimeout}}, nil
}

func (s *server) close() error {
	if s == nil {
		return nil
	}
	return s.db.Close()
}

// connect tries once.
func (s *server) connect(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	switch {
	case err == nil:
		return &session{conn}, nil
	case errors.Is(err, mysql.ErrNoTLS):
		err = errors.New("the server does not offer TLS; give it a certificate, or set sslMode to DISABLED")
	case errors.Is(err, context.DeadlineExceeded):
		err = retry.Transient(fmt.Errorf("no greeting in %v; check that this is the port of a MySQL server", s.timeout))
	case hasNumber(err, errLogin):
		err = fmt.Errorf("%w; check username and password, and whether the account needs TLS or a client certificate", err)
	default:
		err = classify(err)
	}
	return nil, fmt.Errorf("connecting to MySQL at %s: %w", s.address, err)
}

// outlast repeats an attempt for connection.max-retry-timeout. Its error is not transient.
func (s *server) outlast(ctx context.Context, attempt func() error) error {
	err := s.patience.Do(ctx, "reaching MySQL at "+s.address, attempt)
	if retry.IsTransient(err) {
		return fmt.Errorf("%s; gave up after %v (connection.max-retry-timeout)", err.Error(), s.patience.Timeout)
	}
	return err
}

// session is one connection. Its errors are marked transient where they are.
type session struct{ conn *sql.Conn }

func (s *session) close() {
	if s != nil {
		_ = s.conn.Close() // Whatever was not committed is meant to be lost.
	}
}

func (s *session) alive(ctx context.Context) bool { return s != nil && s.conn.PingContext(ctx) == nil }

func (s *session) exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.conn.ExecContext(ctx, statement, args...)
	return classify(err)
}

// rehearse checks a statement's names and privileges, and does not run it.
func (s *session) rehearse(ctx context.Context, statement string) error {
	prepared, err := s.conn.PrepareContext(ctx, statement)
	if err == nil {
		err = prepared.Close()
	}
	return classify(err)
}

// query returns a small result, each row by column name. A NULL is left out of its row.
func (s *session) query(ctx context.Context, statement string, args ...any) (result []map[string]string, err error) {
	rows, err := s.conn.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, classify(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		row := map[string]string{}
		for i, v := range values {
			if v.Valid {
				row[names[i]] = v.String
			}
		}
		result = append(result, row)
	}
	return result, classify(errors.Join(err, rows.Err()))
}

// The server's numbers for errors.
const (
	errDatabaseDenied = 1044
	errLogin          = 1045
	errDuplicate      = 1062
	errNoSuchThread   = 1094
	errNotOwner       = 1095
	errTableDenied    = 1142
	errColumnDenied   = 1143
	errNoSuchTable    = 1146
	errOverflow       = 1690
)

var passingErrors = []uint16{
	1020, 1205, 1213, 3101, // lost to another transaction
	1040, 1203, 1226, // too many connections
	1047, 1053, 1180, 1290, 1836, // starting, stopping, or read-only in a failover
	1152, 1158, 1159, 1160, 1161, 1317, 1927, 4031, // killed or timed out
}

// rowErrors are about a row's values, though their SQLSTATE does not say so.
var rowErrors = []uint16{
	1118,                                     // the row is too large
	1265,                                     // a value would be cut, or is not in its ENUM
	1267, 1270, 1271, 1300, 1366, 3854, 3988, // the column's character set lacks a character
	1526,       // no partition takes the value
	1644,       // a trigger's SIGNAL
	3819, 3903, // a CHECK, or an index on an expression
}

func hasNumber(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}

func isDenied(err error) bool {
	return hasNumber(err, errDatabaseDenied, errTableDenied, errColumnDenied)
}

// refusesRow reports whether a statement failed for the values of one of its rows. The transaction then goes on.
func refusesRow(err error) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	class := string(e.SQLState[:2])
	return class == "22" || class == "23" || slices.Contains(rowErrors, e.Number)
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	if explained, lasting := tlsconfig.Explain(err); lasting {
		return explained
	}
	for _, lost := range []error{mysql.ErrInvalidConn, driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, lost) {
			return retry.Transient(errors.New("the connection was lost"))
		}
	}
	if errors.As(err, new(net.Error)) || hasNumber(err, passingErrors...) {
		return retry.Transient(err)
	}
	return err
}

// worst returns the first error that no retry mends, or else the first.
func worst(errs []error) error {
	lasting := func(err error) bool { return err != nil && !retry.IsTransient(err) }
	if i := slices.IndexFunc(errs, lasting); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}
