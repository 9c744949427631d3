package formats

import (
	"fmt"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// csvFormat is delimited text, set up either for its table or for one file's header.
type csvFormat struct {
	csvSyntax
	reading
	name    string
	columns []plan.Column
	schema  record.Schema
	module  bool
	// headerMode is "auto", "true" or "false".
	headerMode string
	// delimiterFixed says that the delimiter was set, so that a header is not tried with others.
	delimiterFixed bool

	// header is the file's header line, or nil. Fields is the number of fields in a record, and positions has for each
	// column of the schema its field, or -1.
	header    []byte
	fields    int
	positions []int
	// byHeader has the formats that Start has made, so that files with one header share their decoders.
	byHeader *sync.Map
}

func newCSV(name string, spec Spec) (Format, error) {
	f := &csvFormat{
		csvSyntax: newCSVSyntax(name, spec.Options), reading: newReading(spec),
		name: name, columns: spec.Columns, schema: spec.schema(), module: spec.Module,
		headerMode: spec.Options.OneOf("header", "auto", "true", "false"), delimiterFixed: spec.Options.Has("field-delimiter"),
		fields: len(spec.Columns), byHeader: new(sync.Map),
	}
	f.charsetOption = name + ".charset"
	spec.Options.Bool("write-bigdecimal-in-scientific-notation", false) // decimals are always plain
	for i, c := range spec.Columns {
		if c.Unused {
			continue
		}
		if !fitsCSV(c.Type) {
			return nil, fmt.Errorf("column %q: CSV cannot hold %s, only simple values and rows or arrays of them; use json", c.Name, c.Type)
		}
		f.positions = append(f.positions, i)
	}
	return withCharset(f, spec), nil
}

func fitsCSV(t *record.Type) bool {
	for _, f := range t.Fields {
		if f.Type.Kind >= record.Row {
			return false
		}
	}
	return t.Kind != record.Map
}

func newCSVSyntax(name string, o options.Set) csvSyntax {
	s := csvSyntax{delimiter: ',', comments: o.Bool("allow-comments", false)}
	if name == "tsv" {
		s.delimiter = '\t'
	}
	s.delimiter = character(o, "field-delimiter", s.delimiter)
	s.quote = character(o, "quote-character", '"')
	s.escape = character(o, "escape-character", noCharacter)
	s.nullLiteral, s.hasNullLiteral = o.Lookup("null-literal")
	s.elementDelimiter = character(o, "array-element-delimiter", ';')
	if o.Bool("disable-quote-character", false) {
		if s.quote = noCharacter; o.Has("quote-character") {
			o.Failf("quote-character", "cannot be set together with disable-quote-character")
		}
	}
	if s.escape == s.quote { // doubled quotes are always understood
		s.escape = noCharacter
	}
	if s.delimiter == s.quote || s.delimiter == s.escape {
		o.Failf("field-delimiter", "must differ from the quote and escape characters")
	}
	return s
}

// character reads an option that is one character, or an escape such as \t or \u0001.
func character(o options.Set, name string, fallback byte) byte {
	value, ok := o.Lookup(name)
	if !ok {
		return fallback
	}
	c := value
	if unquoted, err := strconv.Unquote(`"` + value + `"`); err == nil {
		c = unquoted
	}
	if len(c) != 1 || c[0] >= utf8.RuneSelf || c[0] == '\n' || c[0] == '\r' {
		o.Failf(name, "%q is not one ASCII character, other than a line end", value)
		return fallback
	}
	return c[0]
}

func (*csvFormat) Changelog() bool     { return false }
func (*csvFormat) ContentType() string { return "text/csv" }
