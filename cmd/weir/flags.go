package main

import (
	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/host/cluster"
	"github.com/weirstream/weir/internal/job"
	"github.com/weirstream/weir/internal/runner"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// The headings in --help.
const (
	inputOutput = "Input and output"
	windowsTime = "Windows and time"
	checkpoints = "State"
	modules     = "Modules"
	operating   = "Operating"
)

func moduleFlags(s *job.Spec) []cli.Flag {
	duration := optional(options.ParseExactDuration)
	return []cli.Flag{
		source("read `SOURCE`: -, a file, a folder, a URL or a table (default: -)", &s.From),
		list("to", inputOutput, "write to `[NAME=]TARGET`: -, a file, a folder/, print, blackhole, a URL or a table (default: -)", &s.To),
		text("format", inputOutput, "the input's `FORMAT` (default: by extension, else text for a string and json for a row)", &s.Format),
		text("out-format", inputOutput, "the output's `FORMAT` (default: by extension, else json, or text for a string)", &s.OutFormat),
		text("tables", inputOutput, "a SQL `FILE` whose tables may be sources and targets", &s.Tables),
		list("lookup", inputOutput, "load a reference table, as `NAME=SOURCE`", &s.Lookups),
		parsed("window", windowsTime, "replace the module's first `WINDOW`: tumble:5s, hop:1m/10s, session:30s, count:100 or none", &s.Window, optional(plan.ParseWindow)),
		text("time", windowsTime, "take event time from `FIELD[:UNIT]`; an integer is in ms unless the unit is s, us or ns", &s.Time),
		parsed("max-delay", windowsTime, "the `DURATION` by which records may be out of order", &s.Delay, duration),
		parsed("allowed-lateness", windowsTime, "the `DURATION` for which a fired window takes updates (default: 0)", &s.Lateness, duration),
	}
}

func commonFlags(o *runner.Options) []cli.Flag {
	s, c := &o.Spec, &o.Config
	duration, size := positive(options.ParseExactDuration), positive(options.ParseSize)
	return []cli.Flag{
		list("table", inputOutput, "point a script's table somewhere else, as `NAME=TARGET`", &s.Redirects),
		text("config", inputOutput, "a properties `FILE` of connector options", &s.ConfigFile),
		text("dead-letters", inputOutput, "send records that fail to `TARGET` and go on", &s.DeadLetters),
		parsed("max-failed", inputOutput, "stop all the same when more than this `SHARE` of records fails (default: 90%)", &c.MaxFailedShare, percentage),
		parsed("lookup-refresh", inputOutput, "read reference tables again every `DURATION` (default: 5m)", &c.LookupRefresh, duration),
		parsed("idle-timeout", windowsTime, "the `DURATION` after which a quiet partition stops holding the watermark (default: 1m)", &c.IdleTimeout, duration),

		text("state", checkpoints, "keep checkpoints in `DIR`, or under an s3:// URL, and resume from there", &s.State),
		parsed("checkpoint-interval", checkpoints, "the least `DURATION` between checkpoints (default: 1s)", &c.CheckpointInterval, duration),
		toggle("fresh", checkpoints, "start over, whatever the state says", &c.Fresh),
		toggle("drain", checkpoints, "at a stop, fire the open windows and finish the job", &c.Drain),
		parsed("max-state", checkpoints, "stop when state takes more than `SIZE` (default: half of the memory)", &c.MaxState, size),

		params(modules, &s.Wasm.Params),
		toggle("watch", modules, "swap the module when its file or source changes, as SIGHUP does", &o.Watch),
		parsed("max-module-memory", modules, "the `SIZE` that an instance's memory may reach", &s.Wasm.Limits.Memory, size),
		parsed("max-module-output", modules, "the `SIZE` that one record's results may reach", &s.Wasm.Limits.Output, size),
		parsed("max-module-work", modules, "the `TICKS` of work that one record may take", &s.Wasm.Limits.Work, positive(wholeNumber[int64])),

		text("name", operating, "the job's `NAME` (default: a digest of its sources and sinks)", &c.Name),
		parsed("parallelism", operating, "the `NUMBER` of workers (default: all cores)", &c.Parallelism, positive(wholeNumber[int])),
		parsed("cluster", operating, "share the job with all processes that give this `NAME` and the same --state", &o.Cluster.Name, cluster.CheckName),
		parsed("shuffle-partitions", operating, "a cluster's `NUMBER` of tasks for each keyed step, fixed at its first start (default: as the input, at least 6)",
			&o.Cluster.Partitions, positive(wholeNumber[int])),
		toggle("check", operating, "check the job, its connections and its state, show its plan, and run nothing", &c.Check),
		text("http", operating, "serve a status page, /metrics, /healthz and /readyz at `[HOST:]PORT`; a bare port binds loopback", &o.HTTPAddress),
		toggle("quiet", operating, "say nothing but warnings and errors", &o.Quiet),
		parsed("log-format", operating, "write logs as `text` or json", &o.JSONLogs, isJSON),
		text("summary", operating, "write the closing figures to `FILE` as JSON", &o.SummaryFile),
		text("cpu-profile", operating, "write a profile for go tool pprof to `FILE`", &o.CPUProfile),
	}
}
