package sql

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/sql/syntax"
)

// retention is how long state is kept that several queries may share: for as long as any of them asks.
type retention struct {
	asked bool
	// ttl is zero for ever.
	ttl time.Duration
}

func (r *retention) ask(ttl time.Duration) {
	if !r.asked || r.ttl != 0 && (ttl == 0 || ttl > r.ttl) {
		r.asked, r.ttl = true, ttl
	}
}

// retain gives the state of a query its time to live, by the hints and the setting in force.
func (s *Script) retain(r *relation) {
	r.table.changes.ask(s.stateTTL(s.ttl))
	for _, stage := range r.stages {
		if a, ok := stage.(*aggregateStage); ok && a.window == nil {
			ttl := s.stateTTL(*cmp.Or(a.hintedTTL, &s.ttl))
			a.groups.ask(ttl)
			// If the changelog forgot a row before the aggregate did, its next update would be counted on top.
			r.table.changes.ask(ttl)
		}
	}
}

// stateTTL is zero in batch mode, whose result must not depend on how long the job takes.
func (s *Script) stateTTL(asked time.Duration) time.Duration {
	if s.job.Batch {
		return 0
	}
	return asked
}

// hintTTL gives a query's STATE_TTL to the aggregates that it adds to the stages below it.
func hintTTL(q *syntax.Select, below, stages []stage) error {
	if q.TTLs == nil {
		return nil
	}
	var inputs []string
	for _, from := range append([]*syntax.From{q.From}, rightSides(q.Joins)...) {
		if from != nil && cmp.Or(from.Alias.Text, from.Table.Text) != "" {
			inputs = append(inputs, cmp.Or(from.Alias.Text, from.Table.Text))
		}
	}
	var longest retention
	for _, o := range q.TTLs {
		if !slices.Contains(inputs, o.Key.Text) {
			return syntax.Errorf(o.Key.Pos, "STATE_TTL names an input by its alias, if it has one, and this query has no input %q%s",
				o.Key.Text, suggestOrList(o.Key.Text, inputs))
		}
		ttl, err := options.ParseDuration(o.Value.Text)
		if err != nil {
			return at(o.Value.Pos, err)
		}
		longest.ask(ttl)
	}
	unused := syntax.Errorf(q.TTLs[0].Key.Pos, "STATE_TTL is for a GROUP BY or DISTINCT with no window, and this SELECT has none; "+
		"move the hint to the SELECT that has, or set table.exec.state.ttl")
	for _, stage := range stages {
		if a, ok := stage.(*aggregateStage); ok && a.window == nil && !slices.Contains(below, stage) {
			a.hintedTTL, unused = &longest.ttl, nil
		}
	}
	return unused
}

func rightSides(joins []syntax.Join) (sides []*syntax.From) {
	for _, j := range joins {
		sides = append(sides, j.Right)
	}
	return sides
}
