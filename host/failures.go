package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// failures collects the rows of one batch that fail in one step.
type failures struct {
	pass *pass
	node *node
	// batch is nil while records are being decoded.
	batch *record.Batch
	list  []failure
}

type failure struct {
	row   int
	cause error
}

// recordError stops a job at a record.
type recordError struct {
	place string
	cause error
}

func (e *recordError) Unwrap() error { return e.cause }

func (e *recordError) Error() string {
	message, detail, _ := strings.Cut(e.cause.Error(), "\n")
	return strings.TrimSpace(fmt.Sprintf("%s: %s; fix the record, or set --dead-letters to go on\n%s", e.place, message, detail))
}

func (p *pass) failures(n *node, b *record.Batch) *failures {
	return &failures{pass: p, node: n, batch: b}
}

// add is a plan.Fail.
func (f *failures) add(row int, cause error) error {
	if rejecter, ok := f.pass.Records.(connectors.Rejecter); ok && f.fromRecord(row) && !errors.Is(cause, plan.ErrLate) &&
		rejecter.Reject(f.origin(row)) {
		f.node.failed.Add(1)
		f.pass.letters = append(f.pass.letters,
			letter{Cause: cause.Error(), origin: f.origin(row), node: f.node.index, fromRecord: true, withBroker: true})
		return nil
	}
	if _, diverted := errors.AsType[plan.Divert](cause); diverted || f.pass.job.letters.named || errors.Is(cause, plan.ErrLate) {
		f.list = append(f.list, failure{row, cause})
		return nil
	}
	if f.batch == nil {
		return &recordError{f.original(row).Place, cause}
	}
	place := "step " + f.node.step.Name
	if f.fromRecord(row) {
		place = f.original(row).Place + ": " + place
	}
	if row >= 0 {
		const most = 300
		text := []rune(string(f.show(row)))
		if len(text) > most {
			text = append(text[:most], '…')
		}
		cause = fmt.Errorf("%w\nrow: %s", cause, string(text))
	}
	return &recordError{place, cause}
}

// show spells a row of the step's input as JSON.
func (f *failures) show(row int) []byte {
	if f.node.step.Shown == nil {
		return formats.AppendJSON(nil, f.node.in, f.batch, row)
	}
	whole := f.nest(f.node.step.Shown)
	return formats.AppendJSON(nil, whole.Type.Fields, &record.Batch{Columns: whole.Children, Len: f.batch.Len}, row)
}

func (f *failures) nest(parts []plan.Part) *record.Vector {
	rows := &record.Vector{Type: record.RowOf(nil), Rows: f.batch.Len}
	for _, part := range parts {
		var v *record.Vector
		if part.Parts != nil {
			v = f.nest(part.Parts)
		} else {
			v = f.batch.Columns[part.Column]
		}
		rows.Type.Fields, rows.Children = append(rows.Type.Fields, record.Field{Name: part.Name, Type: v.Type}), append(rows.Children, v)
	}
	return rows
}

// explain names the step in an error that is no record's.
func (f *failures) explain(err error) error {
	if _, placed := errors.AsType[*recordError](err); placed || f.pass.job.ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("step %s: %w", f.node.step.Name, err)
}

// fromRecord reports whether a row still stands for a record of the input. Past a keyed step, its origin is only the
// record that happened to set it off.
func (f *failures) fromRecord(row int) bool {
	return row >= 0 && f.pass.Records != nil && !f.node.pastKey
}

func (f *failures) origin(row int) int {
	if row < 0 {
		return f.pass.moments()
	} else if f.batch == nil {
		return row
	}
	return int(f.batch.Origins[row])
}

func (f *failures) original(row int) connectors.Original {
	return f.pass.Records.Describe(f.origin(row))
}

// file turns the failures into the chunk's letters, while the batch is still valid.
func (f *failures) file() {
	// Shards report in their own order.
	slices.SortStableFunc(f.list, func(a, b failure) int { return cmp.Compare(a.row, b.row) })
	for rest := f.list; len(rest) > 0; {
		origin, n := f.origin(rest[0].row), 1
		for n < len(rest) && f.origin(rest[n].row) == origin {
			n++
		}
		if f.wholeRecord(rest[:n]) {
			f.write(rest[0], true)
		} else {
			for _, one := range rest[:n] {
				f.write(one, false)
			}
		}
		rest = rest[n:]
	}
}

// wholeRecord reports whether the failures, which share an origin, leave no trace of their record in any result.
func (f *failures) wholeRecord(group []failure) bool {
	first, last := group[0].row, group[len(group)-1].row
	if f.batch == nil {
		return true
	}
	if !f.node.sole || !f.fromRecord(first) || f.original(first).Derived || last-first+1 != len(group) {
		return false
	}
	notLate := func(one failure) bool { return !errors.Is(one.cause, plan.ErrLate) }
	if isKeyed(f.node.step.Op) && slices.ContainsFunc(group, notLate) {
		return false
	}
	origins := f.batch.Origins
	return !slices.Contains(f.pass.divided, origins[first]) &&
		(first == 0 || origins[first-1] != origins[first]) && (last+1 == len(origins) || origins[last+1] != origins[last])
}

func (f *failures) write(one failure, replay bool) {
	l := letter{origin: f.origin(one.row), node: f.node.index, fromRecord: f.fromRecord(one.row)}
	l.Step, l.Cause, l.Late, l.Replay = f.node.step.Name, one.cause.Error(), errors.Is(one.cause, plan.ErrLate), replay
	if !replay && one.row >= 0 {
		l.Row = f.show(one.row)
	}
	if l.Late {
		f.node.late.Add(1)
	} else {
		f.node.failed.Add(1)
	}
	f.pass.letters = append(f.pass.letters, l)
}
