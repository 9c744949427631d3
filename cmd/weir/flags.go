package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/host/cluster"
	"github.com/weirstream/weir/internal/job"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// invocation is what the flags of `weir run` and `weir sql` say.
type invocation struct {
	spec    job.Spec
	config  host.Config
	cluster cluster.Config
	from    occurrences

	watch, quiet, jsonLogs               bool
	httpAddress, summaryFile, cpuProfile string
}

// The headings in --help.
const (
	inputOutput = "Input and output"
	windowsTime = "Windows and time"
	checkpoints = "State"
	modules     = "Modules"
	operating   = "Operating"
)

func text(name, category, usage string, to *string) cli.Flag {
	// An empty value is most often a shell variable that was not set, and must not stand for the default.
	return parsed(name, category, usage, to, func(value string) (string, error) {
		if value == "" {
			return "", errors.New("the value is empty; give one, or leave the flag out")
		}
		return value, nil
	})
}

func toggle(name, category, usage string, to *bool) cli.Flag {
	return &cli.BoolFlag{Name: name, Category: category, Usage: usage, Destination: to, DisableDefaultText: true}
}

func list(name, category, usage string, to *[]string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Category: category, Usage: usage, KeepSpace: true,
		Action: func(_ *cli.Context, values []string) error { *to = values; return nil }}
}

func parsed[T any](name, category, usage string, to *T, parse func(string) (T, error)) cli.Flag {
	return &cli.StringFlag{Name: name, Category: category, Usage: usage, Action: func(_ *cli.Context, value string) (err error) {
		if *to, err = parse(value); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		return nil
	}}
}

// optional is for a flag whose zero differs from its absence.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

func positive[T int | int64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(s string) (T, error) {
		v, err := parse(s)
		if err == nil && v <= 0 {
			err = fmt.Errorf("%s is not above zero", s)
		}
		return v, err
	}
}

func wholeNumber[T int | int64](s string) (T, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", s)
	}
	return T(n), nil
}

func percentage(s string) (float64, error) {
	number, ok := strings.CutSuffix(s, "%")
	share, err := strconv.ParseFloat(number, 64)
	if !ok || err != nil || !(share > 0 && share <= 100) {
		return 0, fmt.Errorf("%q is not a share such as 10%% or 100%%", s)
	}
	return share / 100, nil
}

func isJSON(s string) (bool, error) {
	if s != "text" && s != "json" {
		return false, fmt.Errorf("%q is not text or json", s)
	}
	return s == "json", nil
}

func (v *invocation) moduleFlags() []cli.Flag {
	s, duration := &v.spec, optional(options.ParseExactDuration)
	return []cli.Flag{
		&cli.GenericFlag{Name: "from", Category: inputOutput, Usage: "read `SOURCE`: -, a file, a folder, a URL or a table (default: -)", Value: &v.from, Action: v.setFrom},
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

func (v *invocation) commonFlags() []cli.Flag {
	s, c := &v.spec, &v.config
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

		&cli.StringSliceFlag{Name: "param", Category: modules, Usage: "give the module a parameter, as `KEY=VALUE`", KeepSpace: true, Action: v.setParams},
		toggle("watch", modules, "swap the module when its file or source changes, as SIGHUP does", &v.watch),
		parsed("max-module-memory", modules, "the `SIZE` that an instance's memory may reach", &s.Wasm.Limits.Memory, size),
		parsed("max-module-output", modules, "the `SIZE` that one record's results may reach", &s.Wasm.Limits.Output, size),
		parsed("max-module-work", modules, "the `TICKS` of work that one record may take", &s.Wasm.Limits.Work, positive(wholeNumber[int64])),

		text("name", operating, "the job's `NAME` (default: a digest of its sources and sinks)", &c.Name),
		parsed("parallelism", operating, "the `NUMBER` of workers (default: all cores)", &c.Parallelism, positive(wholeNumber[int])),
		parsed("cluster", operating, "share the job with all processes that give this `NAME` and the same --state", &v.cluster.Name, cluster.CheckName),
		parsed("shuffle-partitions", operating, "a cluster's `NUMBER` of tasks for each keyed step, fixed at its first start (default: as the input, at least 6)",
			&v.cluster.Partitions, positive(wholeNumber[int])),
		toggle("check", operating, "check the job, its connections and its state, show its plan, and run nothing", &c.Check),
		text("http", operating, "serve a status page, /metrics, /healthz and /readyz at `[HOST:]PORT`; a bare port binds loopback", &v.httpAddress),
		toggle("quiet", operating, "say nothing but warnings and errors", &v.quiet),
		parsed("log-format", operating, "write logs as `text` or json", &v.jsonLogs, isJSON),
		text("summary", operating, "write the closing figures to `FILE` as JSON", &v.summaryFile),
		text("cpu-profile", operating, "write a profile for go tool pprof to `FILE`", &v.cpuProfile),
	}
}

// occurrences collects the values of a flag that must not be repeated. Its help would say otherwise if it were a list.
type occurrences []string

func (o *occurrences) String() string { return "" }

func (o *occurrences) Set(value string) error {
	*o = append(*o, value)
	return nil
}

func (v *invocation) setFrom(*cli.Context, any) error {
	if len(v.from) != 1 || v.from[0] == "" {
		return errors.New("--from takes one source; to read several files, name their folder")
	}
	v.spec.From = v.from[0]
	return nil
}

func (v *invocation) setParams(_ *cli.Context, params []string) error {
	v.spec.Wasm.Params = map[string]string{}
	for _, param := range params {
		key, value, ok := strings.Cut(param, "=")
		if !ok || key == "" {
			return fmt.Errorf("--param takes KEY=VALUE")
		}
		set := options.New(map[string]string{key: value})
		if v.spec.Wasm.Params[key] = set.String(key, ""); set.Err() != nil {
			return fmt.Errorf("--param: %w", set.Err())
		}
	}
	return nil
}
