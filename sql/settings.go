package sql

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// settings are what a script has SET so far.
type settings struct {
	job plan.Job
	env expr.Env
	ttl time.Duration
	// inTurn says that the script expects each INSERT to end before the next statement starts.
	inTurn bool
}

// tuning has the starts of settings that change how Flink runs a job, but not its results.
var tuning = []string{
	"env.java.", "execution.buffer-timeout", "execution.checkpointing.", "execution.target", "heartbeat.", "high-availability",
	"jobmanager.", "kubernetes.", "metrics.", "pipeline.auto-watermark-interval", "pipeline.max-parallelism",
	"pipeline.object-reuse", "pipeline.operator-chaining", "rest.", "restart-strategy", "sql-client.", "state.backend",
	"state.checkpoint", "state.savepoints.", "table.dynamic-table-options.enabled", "table.exec.mini-batch.",
	"table.exec.resource.", "table.exec.sink.keyed-shuffle", "table.exec.sink.upsert-materialize", "table.optimizer.",
	"taskmanager.", "yarn.",
}

func (s *settings) set(o syntax.Option, afterQuery bool) error {
	before, set := *s, options.New(map[string]string{o.Key.Text: o.Value.Text})
	job := &s.job
	job.Name = set.String("pipeline.name", job.Name)
	job.Parallelism = int(set.Int("parallelism.default", int64(job.Parallelism), 1, 1024))
	job.CheckpointInterval = set.Duration("execution.checkpointing.interval", job.CheckpointInterval)
	job.IdleTimeout = set.Duration("table.exec.source.idle-timeout", job.IdleTimeout)
	job.DuplicateChanges = set.Bool("table.exec.source.cdc-events-duplicate", job.DuplicateChanges)
	if set.Has("execution.runtime-mode") {
		job.Batch = set.OneOf("execution.runtime-mode", "streaming", "batch", "automatic") == "batch"
	}
	s.inTurn = set.Bool("table.dml-sync", s.inTurn)
	s.ttl = set.Duration("table.exec.state.ttl", s.ttl)
	s.env.Zone = options.Parse(set, "table.local-time-zone", s.env.Zone, parseZone)

	isTuning := slices.ContainsFunc(tuning, func(start string) bool { return strings.HasPrefix(o.Key.Text, start) })
	fault, _ := errors.AsType[*options.Error](set.Err())
	switch {
	case fault != nil:
		return syntax.Errorf(o.Value.Pos, "%s: %s", fault.Name, fault.Reason)
	case len(set.Unasked()) > 0 && !isTuning:
		return syntax.Errorf(o.Key.Pos, "weir has no setting %q%s", o.Key.Text, suggest(o.Key.Text, set.Asked()))
	case afterQuery && (job.Batch != before.job.Batch || s.env.Zone.String() != before.env.Zone.String()):
		return syntax.Errorf(o.Key.Pos, "a script is one job, with one %s; set it before the first query", o.Key.Text)
	}
	return nil
}

// parseZone returns nil for UTC, which spares each row a conversion.
func parseZone(name string) (*time.Location, error) {
	if name == "default" {
		return nil, nil
	}
	zone, err := options.ParseZone(name)
	if zone == time.UTC {
		zone = nil
	}
	return zone, err
}

// stateTTL is zero in batch mode, whose result must not depend on how long the job takes.
func (s *settings) stateTTL() time.Duration {
	if s.job.Batch {
		return 0
	}
	return s.ttl
}
