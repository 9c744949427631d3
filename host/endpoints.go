package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// input is a source with how far it has been read. It outlives a swap of the plan.
type input struct {
	step   *plan.Step
	source connectors.Source
	info   connectors.SourceInfo
	opened bool

	// The dispatcher's gate guards these.
	positions map[string]connectors.Position
	ended     bool
	caughtUp  bool
	chunks    uint64 // dispatched in this graph
	now       int64  // the processing time of the last chunk
	stopRead  func()
	unsent    *connectors.Chunk

	clock                   atomic.Pointer[clock]
	records, bytes, backlog atomic.Int64
	// awaitedSince is when the Read that is under way began.
	awaitedSince atomic.Int64
}

// output is a sink. It outlives a swap of the plan.
type output struct {
	step   *plan.Step
	sink   connectors.Sink
	info   connectors.SinkInfo
	run    string
	opened bool

	rows       atomic.Int64
	readerGone atomic.Bool
	mu         sync.Mutex
	// recent has the latest rows as JSON, if the job samples them.
	recent    []string
	sampledAt int64
}

func tableOf(s *plan.Step) *plan.Table {
	if source, ok := s.Op.(*plan.Source); ok {
		return source.Table
	}
	return s.Op.(*plan.Sink).Table
}

// construct makes a source or sink from its table, and refuses options that it did not ask for.
func construct[T any](all []connectors.Connector, s *plan.Step, role string,
	pick func(connectors.Connector) func(*plan.Table, options.Set) (T, error),
) (made T, err error) {
	table := tableOf(s)
	defer func() {
		if err != nil && table.Name != "" {
			err = fmt.Errorf("table %s: %w", table.Name, err)
		}
		if err != nil {
			err = s.Explain(err)
		}
	}()
	set := options.New(table.Options)
	name := set.Required("connector")
	var names []string
	for _, c := range all {
		switch create := pick(c); {
		case c.Name != name:
			names = append(names, c.Name)
		case create == nil:
			return made, &options.Error{Name: "connector", Reason: fmt.Sprintf("%s cannot be a %s", name, role)}
		default:
			if made, err = create(table, set); set.Err() != nil || err == nil {
				err = set.Done()
			}
			return made, err
		}
	}
	set.Failf("connector", "weir has no connector %q%s; it has %s", name,
		options.Suggest(name, names, " (did you mean %q?)"), strings.Join(names, ", "))
	return made, set.Err()
}

func (j *Job) newInput(s *plan.Step) (*input, error) {
	source, err := construct(j.config.Connectors, s, "source",
		func(c connectors.Connector) func(*plan.Table, options.Set) (connectors.Source, error) {
			return c.NewSource
		})
	if err != nil {
		return nil, err
	}
	info := source.Info()
	if tableOf(s).Upserts && !info.Changelog {
		info.Changelog, info.Upserts = true, true
	}
	return &input{step: s, source: source, info: info}, nil
}

func newOutput(all []connectors.Connector, s *plan.Step) (*output, error) {
	sink, err := construct(all, s, "sink",
		func(c connectors.Connector) func(*plan.Table, options.Set) (connectors.Sink, error) { return c.NewSink })
	if err != nil {
		return nil, err
	}
	return &output{step: s, sink: sink, info: sink.Info()}, nil
}

func (in *input) open(ctx context.Context, env connectors.Env) error {
	env.Watermark = func(partition string) int64 { return in.clock.Load().partitionWatermark(partition) }
	in.opened = true
	start, err := in.source.Open(ctx, env, in.sortedPositions())
	if err != nil {
		return in.step.Explain(err)
	}
	in.info.Guarantee = in.source.Info().Guarantee
	in.setPositions(start)
	return nil
}

func (in *input) setPositions(positions []connectors.Position) {
	in.positions = map[string]connectors.Position{}
	in.advance(positions)
}

func (in *input) advance(progress []connectors.Position) {
	for _, p := range progress {
		if p.Forget {
			delete(in.positions, p.Partition)
		} else {
			in.positions[p.Partition] = p
		}
	}
}

// sortedPositions is nil only for a source that has never been opened.
func (in *input) sortedPositions() []connectors.Position {
	if in.positions == nil {
		return nil
	}
	sorted := slices.AppendSeq(make([]connectors.Position, 0, len(in.positions)), maps.Values(in.positions))
	slices.SortFunc(sorted, func(a, b connectors.Position) int { return strings.Compare(a.Partition, b.Partition) })
	return sorted
}

func (in *input) close() error {
	if !in.opened {
		return nil
	}
	in.opened = false
	return in.source.Close()
}

func (out *output) open(ctx context.Context, env connectors.Env, state io.Reader) error {
	out.opened, out.run = true, env.Run
	if err := out.sink.Open(ctx, env, state); err != nil {
		return out.step.Explain(err)
	}
	out.info = out.sink.Info()
	return nil
}

func (out *output) write(ctx context.Context, payload any) error {
	err := out.sink.Write(ctx, payload)
	if errors.Is(err, connectors.ErrReaderGone) {
		out.readerGone.Store(true)
	}
	return err
}

func (out *output) close() error {
	if !out.opened {
		return nil
	}
	out.opened = false
	return out.sink.Close()
}
