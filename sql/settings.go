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
	inTurn  bool
	storage map[string]string
}

// tuning has the starts of settings that change how Flink runs a job, but not its results.
var tuning = strings.Fields(`akka. classloader. client. cluster. env. execution.attached execution.batch execution.buffer-timeout
	execution.checkpointing. execution.result-mode execution.shutdown-on- execution.target heartbeat. high-availability
	jobmanager. kubernetes. metrics. pekko. pipeline.auto-watermark-interval pipeline.classpaths pipeline.jars
	pipeline.max-parallelism pipeline.object-reuse pipeline.operator-chaining rest. restart-strategy slot. slotmanager. sql-client.
	sql-gateway. state.backend state.changelog. state.checkpoint state.savepoints. state.storage. table.display.
	table.dynamic-table-options.enabled table.exec.async-lookup. table.exec.mini-batch. table.exec.resource.
	table.exec.sink.keyed-shuffle table.exec.sink.upsert-materialize table.exec.spill-compression. table.exec.uid.
	table.generated-code. table.optimizer. taskmanager. web. yarn.`)

// fixed has the settings that change results, with the one value that weir has.
var fixed = map[string]string{
	"table.exec.emit.early-fire.enabled":   "false",
	"table.exec.emit.late-fire.enabled":    "false",
	"table.exec.legacy-cast-behaviour":     "disabled",
	"table.exec.sink.not-null-enforcer":    "error",
	"table.exec.sink.type-length-enforcer": "ignore",
	"table.sql-dialect":                    "default",
}

// s3Prefixes are Flink's spellings of the settings of its S3 file systems.
var s3Prefixes = []string{"s3.", "s3a.", "fs.s3a.", "presto.s3."}

// s3Tuning has the starts of those among them that only tune the client.
var s3Tuning = strings.Fields("attempts. connection.establish. connection.maximum connection.timeout entropy. fast.upload max- multipart. threads. upload.")

func startsWithAny(name string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

// setStorage takes a setting of S3, if o is one. The connector checks it, where it is used.
func (s *settings) setStorage(o syntax.Option) bool {
	for _, prefix := range s3Prefixes {
		if name, ok := strings.CutPrefix(o.Key.Text, prefix); ok {
			if !startsWithAny(name, s3Tuning) {
				s.storage["s3."+name] = o.Value.Text
			}
			return true
		}
	}
	return false
}

func (s *settings) set(o syntax.Option, afterQuery bool) error {
	if s.setStorage(o) {
		return nil
	}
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
	for name, only := range fixed {
		if !strings.EqualFold(set.String(name, only), only) {
			set.Failf(name, "only '%s' is supported", only)
		}
	}

	fault, _ := errors.AsType[*options.Error](set.Err())
	switch {
	case fault != nil:
		return syntax.Errorf(o.Value.Pos, "%s: %s", fault.Name, fault.Reason)
	case len(set.Unasked()) > 0 && !startsWithAny(o.Key.Text, tuning):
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
