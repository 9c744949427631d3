package host

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The share of failed records is judged over at least fewestRecords, and at most recentRecords.
const (
	fewestRecords      = 1000
	fewestRecordsAtEnd = 10
	recentRecords      = 100_000
)

// failedShare stops a job in which nearly all records fail: that is a wrong format or module, not bad data.
// It goes by each record's position in its source, so the verdict is the same however the input is cut and shared out.
type failedShare struct {
	most float64

	mu      sync.Mutex
	sources map[string]*tally
	// next is the first chunk that is not in the tallies, and ahead has the later ones that are done.
	next  uint64
	ahead map[uint64]chunkCount

	// A row that a sink refuses comes back with no position, and as a rule only when its epoch is committed. So these
	// are counted since a barrier, which moves up as the job goes on.
	records, refused int64
	since            struct{ records, refused int64 }
	atLastBarrier    int64
}

// tally is the records of one source.
type tally struct {
	records int64
	// failed has the positions, from 1, of the recent records that failed.
	failed  []int64
	example string
}

type chunkCount struct {
	source  string
	records int
}

func newFailedShare(most float64) *failedShare {
	return &failedShare{most: most, sources: map[string]*tally{}, ahead: map[uint64]chunkCount{}}
}

func (s *failedShare) of(source string) *tally {
	if s.sources[source] == nil {
		s.sources[source] = &tally{}
	}
	return s.sources[source]
}

// done counts the records of a chunk, after its failures. Chunks may come in any order.
func (s *failedShare) done(chunk uint64, source string, records int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records, s.ahead[chunk] = s.records+int64(records), chunkCount{source, records}
	for c, ok := s.ahead[s.next]; ok; c, ok = s.ahead[s.next] {
		s.of(c.source).records += int64(c.records)
		delete(s.ahead, s.next)
		s.next++
	}
}

// fail notes that the nth record of a chunk failed. Every earlier chunk must be done.
func (s *failedShare) fail(source string, nth int, place, cause string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.of(source)
	position := t.records + int64(nth)
	if last := len(t.failed) - 1; last >= 0 && t.failed[last] == position {
		return nil
	}
	t.failed, t.example = append(t.failed, position), example(place, cause)
	return s.judgeTally(t, position, fewestRecords)
}

// end judges an input that may be shorter than fewestRecords.
func (s *failedShare) end() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		t := s.sources[name]
		err = cmp.Or(err, s.judgeTally(t, t.records, fewestRecordsAtEnd))
	}
	return err
}

func (s *failedShare) judgeTally(t *tally, position, fewest int64) error {
	for len(t.failed) > 0 && t.failed[0] <= position-recentRecords {
		t.failed = t.failed[1:]
	}
	return s.judge(int64(len(t.failed)), min(position, recentRecords), fewest, t.example)
}

// refuse notes a row that a sink's server refused.
func (s *failedShare) refuse(place, cause string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused++
	return s.judge(s.refused-s.since.refused, s.records-s.since.records, fewestRecords, example(place, cause))
}

// barrier is called between epochs, when the refusals of all but the last have come.
func (s *failedShare) barrier() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.atLastBarrier-s.since.records > recentRecords {
		s.since.records, s.since.refused = s.atLastBarrier, s.refused
	}
	s.atLastBarrier = s.records
}

func (s *failedShare) judge(failed, records, fewest int64, example string) error {
	if failed = min(failed, records); records < fewest || float64(failed) <= s.most*float64(records) {
		return nil
	}
	return fmt.Errorf("%d of the last %d records failed, so the job stops instead of sending its input to the dead letters; "+
		"check the format and the module, or set --max-failed 100%%. For example: %s", failed, records, example)
}

func example(place, cause string) string {
	return strings.TrimPrefix(place+": "+firstLine(cause), ": ")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
