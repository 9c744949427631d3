package formats

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// jsonFormat is JSON objects: plain rows, or the envelopes of a change format.
type jsonFormat struct {
	changelog  bool
	newDecoder func() jsonRecords
	newEncoder func() rowEncoder
	// spread says that records are not lines: the file is one array, or is indented.
	spread bool
	// spreadTwin is this format with spread set.
	spreadTwin *jsonFormat
}

// jsonRecords is the part of a Decoder that does not depend on how a file is laid out.
type jsonRecords interface {
	Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error)
	lend()
}

func newJSONFormat(changelog bool, newDecoder func() jsonRecords, newEncoder func() rowEncoder) *jsonFormat {
	twin := &jsonFormat{changelog: changelog, newDecoder: newDecoder, newEncoder: newEncoder, spread: true}
	twin.spreadTwin = twin
	return &jsonFormat{changelog: changelog, newDecoder: newDecoder, newEncoder: newEncoder, spreadTwin: twin}
}

func newJSON(_ string, spec Spec) (Format, error) {
	schema, how, style := spec.schema(), newReading(spec), newJSONStyle(spec.Options)
	requireAll := spec.Options.Bool("fail-on-missing-field", false)
	spec.Options.Accept("decode.json-parser.enabled")
	newEncoder := func() rowEncoder { return newJSONWriter(style, schema).appendRow }
	return newJSONFormat(false, func() jsonRecords {
		d := &rowDecoder{row: newObject(schema, spec.Module)}
		d.reader, d.loose, d.requireAll = newReader(how, schema), spec.Module, requireAll
		d.columns, d.tokens = d.newColumns(d.row, d.batch.Columns), make([]token, 1+d.row.width)
		d.block = make([]token, blockSize*d.row.width)
		return d
	}, newEncoder), checkMapKeys(record.RowOf(schema))
}

func checkMapKeys(t *record.Type) error {
	if t.Kind == record.Map && t.Fields[0].Type.Kind >= record.Row {
		return fmt.Errorf("JSON cannot hold a map whose keys are of type %s", t.Fields[0].Type.Kind)
	}
	for _, f := range t.Fields {
		if err := checkMapKeys(f.Type); err != nil && f.Name != "" {
			return inField(f.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (f *jsonFormat) Changelog() bool     { return f.changelog }
func (*jsonFormat) ContentType() string   { return "application/json" }
func (*jsonFormat) Header() []byte        { return nil }
func (f *jsonFormat) NewEncoder() Encoder { return f.newEncoder() }
func (f *jsonFormat) NewDecoder() Decoder { return jsonDecoder{f.newDecoder(), f.spread} }

func (f *jsonFormat) Start(head []byte, atEOF bool) (Format, int, error) {
	skip, ready, err := startOfText(head, atEOF)
	if !ready {
		return nil, 0, err
	}
	first := bytes.TrimLeft(head[skip:], " \t\r\n")
	line, _, whole := bytes.Cut(first, []byte("\n"))
	if !whole && !atEOF && len(head) < longFirstLine {
		return nil, 0, nil
	}
	inArray, isArray := bytes.CutPrefix(line, []byte("["))
	if inArray = bytes.TrimSpace(inArray); isArray && (len(inArray) == 0 || inArray[0] == '{') || string(inArray) == "{" {
		return f.spreadTwin, skip, nil
	}
	return f, skip, nil
}

func (f *jsonFormat) Cut(data []byte) int {
	if !f.spread {
		return cutLines(data)
	}
	for cut := 0; ; {
		start, end, whole := nextSpread(data, cut)
		if start == len(data) {
			return start
		} else if !whole {
			return cut
		}
		cut = end
	}
}

type jsonDecoder struct {
	jsonRecords
	spread bool
}

func (d jsonDecoder) Split(records []record.Span, data []byte) []record.Span {
	if !d.spread {
		return splitLines(records, data, false)
	}
	for start, end, _ := nextSpread(data, 0); start < end; start, end, _ = nextSpread(data, end) {
		records = append(records, span(start, end))
	}
	return records
}

// nextSpread finds the next object by counting its braces, past the brackets and commas of an array around it.
// Anything else, to the end of its line, is a record too, which will fail.
func nextSpread(data []byte, start int) (_, end int, whole bool) {
	for start < len(data) && (isSpace(data[start]) || data[start] == ',' || data[start] == '[' || data[start] == ']') {
		start++
	}
	if start == len(data) || data[start] != '{' {
		end = indexFrom(data, start, '\n')
		return start, end, end < len(data)
	}
	depth, inString := 0, false
	for i := start; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"' || c == '\n':
			inString = !inString && c == '"'
		case inString && c == '\\':
			i++
		case !inString && c == '{':
			depth++
		case !inString && c == '}':
			if depth--; depth == 0 {
				return start, i + 1, true
			}
		}
	}
	return start, len(data), false
}

// rowDecoder reads records that are an object, or as in Flink an array of objects.
type rowDecoder struct {
	jsonReader
	row     *object
	columns []jsonColumn
	// tokens are those of one record, and block those of a block's fields, row by row.
	tokens, block []token
}

func (d *rowDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	return d.decode(d, data, records, fail)
}

func (d *rowDecoder) readBlock(records []record.Span, first int) bool {
	width := d.row.width
	block := d.block[:len(records)*width]
	if !d.sweepRecords(d.row, block, records) {
		return false
	}
	d.addOrigins(first, len(records))
	return d.appendBlock(d.columns, block, width)
}

func (d *rowDecoder) read(start, end int) error {
	if err := d.scanRecord(d.row, d.tokens, start, end); err != nil {
		return err
	}
	switch t := d.tokens[0]; t.kind {
	case absent:
		return nil
	case arrayToken:
		return d.readArray(t)
	}
	return d.appendRow()
}

func (d *rowDecoder) readArray(t token) error {
	for i, more := d.firstPart(t); more; i, more = d.nextPart(i) {
		if i = d.scanInto(d.row, d.tokens, i); i == failed {
			return d.cause
		}
		if err := d.appendRow(); err != nil {
			return err
		}
	}
	return nil
}

func (d *rowDecoder) appendRow() error {
	if d.tokens[0].kind != objectToken {
		return d.mismatch(d.tokens[0], "a JSON object")
	}
	d.batch.Len++
	return d.appendFields(d.columns, d.tokens[1:])
}
