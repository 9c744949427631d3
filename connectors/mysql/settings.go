package mysql

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

const (
	guaranteeOption = "sink.delivery-guarantee"
	maxParallelism  = 32
	// The server spends least on a row in statements of about this many. Larger parse trees fall out of its caches.
	defaultStatementRows = 500
)

// settings are a table's declaration and options.
type settings struct {
	address
	declared  *plan.Table
	schema    record.Schema
	tableName string
	// retryTimeout is how long a server that is gone is waited for.
	retryTimeout time.Duration

	exactlyOnce   bool
	commitTable   string
	epochs        epochs.Options
	parallelism   int
	statementRows int
	flushRows     int
	flushInterval time.Duration

	// A source reads the rows whose rangeColumn, if there is one, is from lowest to highest.
	rangeColumn     string
	lowest, highest int64
}

func readSettings(table *plan.Table, set options.Set) (*settings, error) {
	for _, c := range table.Columns {
		if c.Metadata != "" {
			return nil, fmt.Errorf("column %q: the jdbc connector has no metadata", c.Name)
		}
	}
	s := &settings{address: readAddress(set), declared: table, schema: table.Schema(), tableName: set.Required("table-name")}
	s.zone = cmp.Or(s.zone, table.Zone)
	s.retryTimeout = max(time.Millisecond, set.Duration("connection.max-retry-timeout", time.Minute))
	s.readSinkOptions(set)
	if s.rangeColumn = set.String("scan.partition.column", ""); s.rangeColumn != "" {
		s.lowest = set.Int("scan.partition.lower-bound", math.MinInt64, math.MinInt64, math.MaxInt64)
		s.highest = set.Int("scan.partition.upper-bound", math.MaxInt64, s.lowest, math.MaxInt64)
	}
	set.Accept("driver", "compatible-mode", "scan.partition.num", "scan.fetch-size", "scan.auto-commit", "filter.handling.policy")
	return s, set.Err()
}

func (s *settings) readSinkOptions(set options.Set) {
	s.exactlyOnce = set.OneOf(guaranteeOption, "exactly-once", "at-least-once", "none") == "exactly-once"
	s.commitTable = set.String("sink.commit-table", "weir_commits")
	s.epochs = epochs.ReadOptions(set)
	s.epochs.Retry.Attempts = 1 + int(set.Int("sink.max-retries", 3, 0, math.MaxInt32-1))
	s.parallelism = int(set.Int("sink.parallelism", 1, 1, maxParallelism))
	s.flushInterval = set.Duration("sink.buffer-flush.interval", time.Second)
	const maxRows = "sink.buffer-flush.max-rows"
	s.flushRows, s.statementRows = int(set.Int(maxRows, 100, 0, math.MaxInt32)), defaultStatementRows
	if set.Has(maxRows) && s.flushRows > 0 {
		s.statementRows = s.flushRows
	}
}

func (s *settings) identity() string {
	return "mysql://" + s.driver.Addr + "/" + s.driver.DBName + "/" + s.tableName
}

// quoteName spells any name as an identifier.
func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quoteName(name)
	}
	return strings.Join(quoted, ", ")
}
