package operators

import (
	"errors"
	"slices"
	"sort"

	"github.com/weirstream/weir/record"
)

// turn is one call of Process: its input, its place in time, and its output so far.
type turn struct {
	*Input
	out  *Output
	emit func(*Output) error
	// resume is how many entries of Timeline.After applied before this batch, and watermark is in force after it.
	resume    int
	watermark int64
	failed    map[int32]bool
	// trial makes a failure end the work with errTrial, unreported.
	trial bool
}

var errTrial = errors.New("a row failed in a trial")

// A piece of output is full at either limit.
const (
	pieceRows  = 4096
	pieceBytes = 4 << 20
)

func (t *turn) watermarkBefore(origin int) int64 {
	if origin == 0 {
		return t.Timeline.Start
	}
	return t.Timeline.After[origin-1]
}

// watermarkAt returns the watermark that a row meets.
func (t *turn) watermarkAt(row int32) int64 { return t.watermarkBefore(int(t.Batch.Origins[row])) }

// ends reports whether the input ends with this batch.
func (t *turn) ends() bool { return t.watermark == record.EndOfTime }

// fail reports a row, once however many windows it is in.
func (t *turn) fail(row int, cause error) error {
	if t.trial {
		return errTrial
	}
	if row >= 0 {
		if t.failed[int32(row)] {
			return nil
		}
		if t.failed == nil {
			t.failed = map[int32]bool{}
		}
		t.failed[int32(row)] = true
	}
	return t.Fail(row, cause)
}

func (t *turn) hasFailed(row int32) bool { return t.failed != nil && t.failed[row] }

// cause is what a result has besides its columns.
type cause struct {
	rank   Rank
	time   int64
	origin int32
}

// byRow is the cause of a result that a row brings about.
func (t *turn) byRow(row int32) cause {
	origin := t.Batch.Origins[row]
	return cause{Rank{Trigger: 2 * int64(origin), Major: t.Position + int64(row)}, t.Batch.Times[row], origin}
}

// byTime is the cause of a result that is due when the watermark reaches a time, as it has by the end of this batch.
func (t *turn) byTime(due int64) cause {
	if due <= t.watermarkBefore(t.resume) {
		return t.atStart(due)
	}
	after := t.Timeline.After[t.resume:t.Timeline.Through]
	origin := t.resume + sort.Search(len(after), func(i int) bool { return after[i] >= due })
	return cause{Rank{Trigger: 2*int64(origin) + 1, Major: due}, due, int32(origin)}
}

// atStart is the cause of a result that was due before the first row of this batch.
func (t *turn) atStart(due int64) cause {
	return cause{Rank{Trigger: 2*int64(t.resume) - 1, Major: due}, due, int32(t.resume)}
}

// finish ends a row of output whose columns have been appended.
func (o *Output) finish(change record.Change, c cause) {
	b := o.Batch
	if change != record.Insert || len(b.Changes) > 0 {
		b.Changes = append(append(b.Changes, make([]record.Change, b.Len-len(b.Changes))...), change)
	}
	b.Times, b.Origins, o.Ranks = append(b.Times, c.time), append(b.Origins, c.origin), append(o.Ranks, c.rank)
	b.Len++
}

// finishAll is finish for n inserts. It returns their ranks.
func (o *Output) finishAll(n int, c cause) []Rank {
	b := o.Batch
	if len(b.Changes) > 0 {
		b.Changes = repeat(b.Changes, record.Insert, n)
	}
	b.Times, b.Origins, o.Ranks = repeat(b.Times, c.time, n), repeat(b.Origins, c.origin, n), repeat(o.Ranks, c.rank, n)
	b.Len += n
	return o.Ranks[b.Len-n:]
}

func repeat[T any](s []T, v T, n int) []T {
	s = slices.Grow(s, n)[:len(s)+n]
	added := s[len(s)-n:]
	for i := range added {
		added[i] = v
	}
	return s
}

func (o *Output) truncate(n int) {
	o.Batch.Truncate(n)
	o.Ranks = o.Ranks[:n]
}

func (o *Output) reset() {
	o.Batch.Reset()
	o.Ranks = o.Ranks[:0]
}

// flush hands the output on if it fills a piece.
func (t *turn) flush() error {
	if t.out.Batch.Len < pieceRows && dataSize(t.out.Batch.Columns) < pieceBytes {
		return nil
	}
	err := t.emit(t.out)
	t.out.reset()
	return err
}

// dataSize estimates the bytes of strings and elements in the columns.
func dataSize(columns []*record.Vector) (size int) {
	for _, c := range columns {
		size += len(c.Data)
		if len(c.Children) > 0 {
			size += wordSize*c.Children[0].Len() + dataSize(c.Children)
		}
	}
	return size
}
