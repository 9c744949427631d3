package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// table is what the server says of a table.
type table struct {
	name    string
	columns []*column
	// keys are the unique ones, the primary key first.
	keys []uniqueKey
}

type uniqueKey struct {
	name    string
	columns []*column
	// partial says that the index holds only a prefix of a column, or an expression, which is not among the columns.
	partial bool
}

func (k uniqueKey) nullable() bool {
	return slices.ContainsFunc(k.columns, func(c *column) bool { return c.nullable })
}

func (k uniqueKey) within(columns []*column) bool {
	return len(k.columns) > 0 && !slices.ContainsFunc(k.columns, func(c *column) bool { return !slices.Contains(columns, c) })
}

func describeTable(ctx context.Context, conn *session, s *settings) (*table, error) {
	t := &table{name: s.tableName}
	columns, err := conn.query(ctx, "SHOW FULL COLUMNS FROM "+quoteName(t.name))
	if hasNumber(err, errNoSuchTable) {
		return nil, fmt.Errorf("the database %s has no table %s; check the name, or create it:\n%s",
			quoteName(s.driver.DBName), quoteName(t.name), createStatement(s))
	} else if err != nil {
		return nil, err
	}
	for _, description := range columns {
		t.columns = append(t.columns, parseColumn(description))
	}
	parts, err := conn.query(ctx, "SHOW INDEX FROM "+quoteName(t.name))
	for _, part := range parts {
		if part["Non_unique"] != "0" {
			continue
		}
		if part["Seq_in_index"] == "1" {
			t.keys = append(t.keys, uniqueKey{name: part["Key_name"]})
		}
		key := &t.keys[len(t.keys)-1]
		c := t.column(part["Column_name"], false)
		if key.partial = key.partial || c == nil || part["Sub_part"] != ""; c != nil {
			key.columns = append(key.columns, c)
		}
	}
	return t, err
}

// column returns nil if there is none. A loose name, as a module's, may differ in underscores too.
func (t *table) column(name string, loose bool) *column {
	i := slices.IndexFunc(t.columns, func(c *column) bool { return strings.EqualFold(c.name, name) })
	if i < 0 && loose {
		i = slices.IndexFunc(t.columns, func(c *column) bool { return record.LooseName(c.name) == record.LooseName(name) })
	}
	if i < 0 {
		return nil
	}
	return t.columns[i]
}

// match returns the column for each of the job's fields.
func (t *table) match(s *settings, fits func(*column, *record.Type) bool) ([]*column, error) {
	matched := make([]*column, len(s.schema))
	for i, f := range s.schema {
		c := t.column(f.Name, s.declared.Module)
		switch {
		case c == nil:
			return nil, fmt.Errorf("the table %s has no column %s%s; it has %s", quoteName(t.name), quoteName(f.Name),
				options.Suggest(f.Name, namesOf(t.columns), " (did you mean %q?)"), quoteNames(namesOf(t.columns)))
		case !fits(c, f.Type):
			return nil, fmt.Errorf("the column %s of %s is %s, which does not match the job's %s; change one of them: %s would do",
				quoteName(c.name), quoteName(t.name), c.declaration, f.Type.WithNullable(true), columnType(f.Type, false))
		}
		matched[i] = c
	}
	return matched, nil
}

func namesOf(columns []*column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// createStatement returns the statement for a table that holds the job's rows.
func createStatement(s *settings) string {
	var parts []string
	key := s.declared.PrimaryKey
	for _, c := range s.declared.Columns {
		part := quoteName(c.Name) + " " + columnType(c.Type, slices.Contains(key, c.Name))
		if !c.Type.Nullable || slices.Contains(key, c.Name) {
			parts = append(parts, part+" NOT NULL")
		} else {
			parts = append(parts, part+" NULL")
		}
	}
	if len(key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+quoteNames(key)+")")
	}
	// Under the default collation, keys that differ in case or accents would be one row.
	return "CREATE TABLE " + quoteName(s.tableName) + " (" + strings.Join(parts, ", ") + ") COLLATE utf8mb4_bin;"
}

func columnType(t *record.Type, inKey bool) string {
	switch k := t.Kind; {
	case k == record.Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case k == record.Time:
		return fmt.Sprintf("TIME(%d)", min(t.Precision, 6))
	case k == record.Timestamp:
		return fmt.Sprintf("DATETIME(%d)", min(t.Precision, 6))
	case k == record.TimestampLTZ:
		return fmt.Sprintf("TIMESTAMP(%d)", min(t.Precision, 6))
	case k == record.String && inKey:
		return "VARCHAR(255)"
	case k == record.String:
		return "LONGTEXT"
	case k == record.Bytes && inKey:
		return "VARBINARY(255)"
	case k == record.Bytes:
		return "LONGBLOB"
	case isNested(t):
		return "JSON"
	}
	return t.Kind.String()
}
