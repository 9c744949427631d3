package filesystem

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// partitioning maps the columns of PARTITIONED BY to column=value folders and back.
type partitioning struct {
	names []string
	// columns has each one's place in the table's batches, or -1 if it is unused.
	columns []int
	null    string
	zone    *time.Location
}

func newPartitioning(t *plan.Table, opts options.Set) (partitioning, error) {
	p := partitioning{names: t.PartitionedBy, null: opts.String("partition.default-name", "__DEFAULT_PARTITION__"), zone: t.Zone}
	schema := t.Schema()
	for _, name := range p.names {
		i := slices.IndexFunc(t.Columns, func(c plan.Column) bool { return c.Name == name && c.Metadata == "" })
		if i < 0 {
			return p, fmt.Errorf("the table is partitioned by %q, which is not one of its physical columns", name)
		}
		if kind := t.Columns[i].Type.Kind; kind > record.String {
			return p, fmt.Errorf("the table cannot be partitioned by %q: a value of type %s cannot name a folder", name, kind)
		}
		p.columns = append(p.columns, schema.Index(name))
	}
	return p, nil
}

// appendFolder appends the folder of a row, with a closing slash.
func (p *partitioning) appendFolder(dst []byte, b *record.Batch, row int) ([]byte, error) {
	const longestName = 255
	for i, name := range p.names {
		start := len(dst)
		dst = append(appendEscaped(dst, []byte(name)), '=')
		var scratch [64]byte
		switch v := b.Columns[p.columns[i]]; {
		case v.IsNull(row), v.Type.Kind == record.String && v.Spans[row].Len == 0:
			dst = appendEscaped(dst, []byte(p.null))
		case v.Type.Kind == record.Bool:
			dst = v.Print(dst, row)
		default:
			dst = p.appendValueName(dst, v.Spell(scratch[:0], row, p.zone))
		}
		if len(dst)-start > longestName {
			return dst, fmt.Errorf("column %q: the value is too long to name a folder, which has at most %d bytes", name, longestName)
		}
		dst = append(dst, '/')
	}
	return dst, nil
}

// hiveNull is what Hive and Spark call the folder for NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// appendValueName escapes the first byte of a value that would otherwise be read back as NULL.
func (p *partitioning) appendValueName(dst, value []byte) []byte {
	if string(value) == p.null || string(value) == hiveNull {
		dst, value = fmt.Appendf(dst, "%%%02X", value[0]), value[1:]
	}
	return appendEscaped(dst, value)
}

// appendEscaped escapes what Flink and Hive escape, so that a value stays one name.
func appendEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?\{}[]^`, c) >= 0 {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// appendValue adds to v the value that a file's folders give a column.
func (p *partitioning) appendValue(v *record.Vector, column, file string) error {
	for _, folder := range slices.Backward(strings.Split(path.Dir(file), "/")) {
		name, value, ok := strings.Cut(folder, "=")
		if !ok || !strings.EqualFold(unescape(name), column) {
			continue
		}
		if value != string(appendEscaped(nil, []byte(p.null))) && value != hiveNull {
			return v.AppendParsed([]byte(unescape(value)), p.zone)
		}
		if !v.Type.Nullable {
			return fmt.Errorf("the folder %s stands for NULL, but the column is NOT NULL", folder)
		}
		v.AppendNull()
		return nil
	}
	return fmt.Errorf("the file is in no folder named %s=VALUE; move it, or start its name with _ to skip it", column)
}

// splitter sorts one worker's lines by folder.
type splitter struct {
	payload
	index  map[string]int
	folder []byte
}

func (s *splitter) split(p *partitioning, b *record.Batch, data []byte, records []record.Span, fail plan.Fail) error {
	s.payload = s.payload[:0]
	clear(s.index)
	current, last := 0, -1
	for row, span := range records {
		// An empty span is a row that failed, or an empty line.
		end := int(span.Start + span.Len)
		if span.Len == 0 && !hasLineEnd(data, records, row) {
			continue
		}
		if last < 0 || !p.same(b, row, last) {
			var err error
			if s.folder, err = p.appendFolder(s.folder[:0], b, row); err != nil {
				if err = fail(row, err); err != nil {
					return err
				}
				continue
			}
			current, last = s.find(), row
		}
		s.payload[current].data = append(s.payload[current].data, data[span.Start:end+1]...)
	}
	return nil
}

// hasLineEnd tells an empty line from a row that failed, which takes no room.
func hasLineEnd(data []byte, records []record.Span, row int) bool {
	next := uint32(len(data))
	if row+1 < len(records) {
		next = records[row+1].Start
	}
	return next > records[row].Start
}

func (p *partitioning) same(b *record.Batch, i, j int) bool {
	for _, c := range p.columns {
		if !b.Columns[c].Same(i, b.Columns[c], j) {
			return false
		}
	}
	return true
}

// find returns the place of the current folder's portion, and reuses the memory of an earlier batch for a new one.
func (s *splitter) find() int {
	i, ok := s.index[string(s.folder)]
	if !ok {
		i = len(s.payload)
		s.payload = slices.Grow(s.payload, 1)[:i+1]
		s.payload[i] = portion{folder: string(s.folder), data: s.payload[i].data[:0]}
		s.index[s.payload[i].folder] = i
	}
	return i
}
