package mysql

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirstream/weir/record"
)

// family is a group of MySQL's types whose values are spelled alike.
type family uint8

const (
	binaries family = iota // also geometry, and whatever else weir does not know
	texts
	integers
	decimals
	floats
	doubles
	dates
	times
	datetimes
	timestamps
)

var families = map[string]family{
	"char": texts, "varchar": texts, "tinytext": texts, "text": texts, "mediumtext": texts, "longtext": texts,
	"enum": texts, "set": texts, "json": texts, "uuid": texts, "inet4": texts, "inet6": texts,
	"tinyint": integers, "smallint": integers, "mediumint": integers, "int": integers, "bigint": integers,
	"bit": integers, "year": integers, "decimal": decimals, "float": floats, "double": doubles,
	"date": dates, "time": times, "datetime": datetimes, "timestamp": timestamps,
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32}

// column is a column of the real table.
type column struct {
	name string
	// declaration is as in "decimal(10,2) unsigned", and typeName is its first word.
	declaration, typeName string
	family                family
	// size and scale are the numbers in the declaration, or 0.
	size, scale int
	// least and most bound an integer.
	least, most                                    int64
	nullable, hasDefault, autoIncrement, generated bool
	collation                                      string
}

var declarationParts = regexp.MustCompile(`^(\w*)(?:\((\d+)(?:,(\d+))?\))?`)

// parseColumn reads a row of SHOW FULL COLUMNS.
func parseColumn(row map[string]string) *column {
	parts, extra := declarationParts.FindStringSubmatch(row["Type"]), row["Extra"]
	c := &column{
		name: row["Field"], declaration: row["Type"], typeName: parts[1], family: families[parts[1]],
		least: math.MinInt64, most: math.MaxInt64, nullable: row["Null"] == "YES",
		collation:     row["Collation"],
		autoIncrement: strings.Contains(extra, "auto_increment"), generated: strings.Contains(extra, " GENERATED"),
	}
	_, c.hasDefault = row["Default"]
	c.size, _ = strconv.Atoi(parts[2]) // 0 if there is none
	c.scale, _ = strconv.Atoi(parts[3])
	switch bits, unsigned := integerBits[c.typeName], strings.Contains(c.declaration, " unsigned"); {
	case bits > 0 && unsigned:
		c.least, c.most = 0, 1<<bits-1
	case bits > 0:
		c.least, c.most = -1<<(bits-1), 1<<(bits-1)-1
	case unsigned:
		c.least = 0
	}
	return c
}

func (c *column) isNumber() bool { return c.family >= integers && c.family <= doubles }

// isCharacters reports whether the column keeps text as it is spelled, and compares it by a collation.
func (c *column) isCharacters() bool {
	return strings.HasSuffix(c.typeName, "char") || strings.HasSuffix(c.typeName, "text")
}

var codePointCollation = regexp.MustCompile(`^(utf|ucs2|latin|ascii).*_bin$`)

// comparesSpelling reports whether two literals that weir writes for values of a type are one value in the column
// only if they are the same, but for the spaces that end a text.
func (c *column) comparesSpelling(t *record.Type) bool {
	switch c.family {
	case texts:
		return c.isCharacters() && codePointCollation.MatchString(c.collation)
	case floats, doubles: // The server rounds, and has -0 equal to 0.
		return false
	case decimals:
		return !t.Kind.IsFloat() && (t.Kind != record.String || c.parsedType() != nil)
	}
	return c.typeName != "year" // 70 is 1970.
}

func isNested(t *record.Type) bool { return t.Kind >= record.Row }

// takes reports whether values of a type can be written to the column.
func (c *column) takes(t *record.Type) bool {
	switch k := t.Kind; {
	case k == record.String:
		return true
	case k == record.Bytes:
		return c.family == binaries
	case c.family == texts:
		return true
	case k == record.Bool:
		return c.family == integers
	case k.IsInteger(), k == record.Decimal && t.Scale == 0:
		return c.isNumber()
	case k.IsFloat(), k == record.Decimal:
		return c.isNumber() && c.family != integers
	case k == record.Date:
		return c.family == dates || c.family == datetimes
	case k == record.Time:
		return c.family == times
	}
	return t.Kind.IsTimestamp() && (c.family == datetimes || c.family == timestamps)
}

// gives reports whether the column can be read as a type. A value that does not fit is a failed record.
func (c *column) gives(t *record.Type) bool {
	return c.takes(t) || c.family == texts || c.family == dates && t.Kind.IsTimestamp() ||
		c.isNumber() && (t.Kind.IsFloat() || t.Kind == record.Decimal)
}

// parsedType returns the type as which a string is read before it is written, or nil if the server is to read it.
// The server would round 1.9 to an integer, and knows no time zones in text.
func (c *column) parsedType() *record.Type {
	switch c.family {
	case integers:
		if c.most == math.MaxInt64 && c.least == 0 {
			return &record.Type{Kind: record.Decimal, Precision: 20}
		}
		return record.Of(record.Int64)
	case decimals:
		if c.size <= record.MaxPrecision {
			return &record.Type{Kind: record.Decimal, Precision: c.size, Scale: c.scale}
		}
	case floats, doubles:
		return record.Of(record.Float64)
	case dates:
		return record.Of(record.Date)
	case times:
		return &record.Type{Kind: record.Time, Precision: 6}
	case datetimes:
		return record.Of(record.Timestamp)
	case timestamps:
		return record.Of(record.TimestampLTZ)
	}
	return nil
}
