// Package plan describes a job as data: for each source, a tree of named steps whose leaves are sinks.
// A module's manifest and a SQL script both become a plan, which the host runs.
package plan

import (
	"iter"
	"time"

	"github.com/weirstream/weir/record"
)

// Job is everything that the host needs to know about what to run.
type Job struct {
	// Sources are the roots: steps whose Op is a *Source.
	Sources []*Step
	// Lookups are the reference tables by name. Each is a chain from a *Source through any *Map steps.
	Lookups map[string]*LookupTable

	// What a script may SET. Zero leaves the choice to the command line and its defaults.
	Name               string
	Parallelism        int
	CheckpointInterval time.Duration
	IdleTimeout        time.Duration
	// Batch asks for final rows only, whatever the sinks accept. All sources must end.
	Batch bool
	// DuplicateChanges demands a primary key on every source of changes.
	DuplicateChanges bool

	// Resolved says that the host has fitted the steps to the sources and sinks, which it does only once.
	Resolved bool
}

// LookupTable is a reference table, which the host keeps in memory.
type LookupTable struct {
	Source *Step
	// Refresh is how often the table is read again; zero is the host's default.
	Refresh time.Duration
}

// Step is one node of the tree.
type Step struct {
	// Name is unique in the job. State is stored under it, so it must not change with unrelated edits.
	Name string
	Op   Op
	// Schema is what the step emits. For a sink it is what the sink takes.
	Schema record.Schema
	Next   []*Step
	// Shown, if set, is the step's input row as its author knows it, where the batch also has the planner's own columns.
	Shown []Part
	// Blame, if set, adds the step's place in a script to an error found before the job starts.
	Blame func(error) error
}

// Part is a field of a row that is shown to people: a column, or if it has Parts, a row of those.
type Part struct {
	Name   string
	Column int
	Parts  []Part
}

// Op is what a step does: a pointer to Source, Map, Time, Lookup, Aggregate, Process, Normalize, Settle, Final or Sink.
type Op interface {
	// Schema returns what the op emits when it is given in.
	Schema(in record.Schema) record.Schema
}

// NewSource returns the root of a tree.
func NewSource(name string, t *Table) *Step {
	op := &Source{Table: t}
	return &Step{Name: name, Op: op, Schema: op.Schema(nil)}
}

// Then adds a step after s, and returns it.
func (s *Step) Then(name string, op Op) *Step {
	next := &Step{Name: name, Op: op, Schema: op.Schema(s.Schema)}
	s.Next = append(s.Next, next)
	return next
}

// All yields s and every step after it, parents first.
func (s *Step) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { s.walk(yield) }
}

func (s *Step) walk(yield func(*Step) bool) bool {
	if !yield(s) {
		return false
	}
	for _, next := range s.Next {
		if !next.walk(yield) {
			return false
		}
	}
	return true
}

// Explain returns err with the step's place in its script, if it has one.
func (s *Step) Explain(err error) error {
	if s.Blame == nil {
		return err
	}
	return s.Blame(err)
}
