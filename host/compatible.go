package host

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/operators"
)

// sameEndpoints says how the graph's sources and sinks differ from those that wrote m, if they do.
func (j *Job) sameEndpoints(m *checkpoint.Manifest, g *graph) error {
	sources, _, _, sinks := g.outline()
	err := cmp.Or(
		pairUp("source", m.Sources, sources, sourceName, func(was, is checkpoint.Source) error {
			return differ("it reads", was.Identity, is.Identity)
		}),
		pairUp("sink", m.Sinks, sinks, sinkName, func(was, is checkpoint.Sink) error {
			return differ("it writes", was.Identity, is.Identity)
		}),
	)
	return cmp.Or(err, differ("its name is", m.Job, j.config.Name))
}

// sameState says why the graph's keyed steps cannot go on from those in m, if so. A step that has no state there would
// give partial results, so that too is refused.
func sameState(m *checkpoint.Manifest, g *graph) error {
	_, clocks, steps, _ := g.outline()
	err := pairUp("keyed step", m.Steps, steps, stepName, func(was, is checkpoint.Step) error {
		kinds := map[bool]string{true: "event time", false: "processing time"}
		if err := cmp.Or(differ("it runs in", kinds[was.EventTime], kinds[is.EventTime]),
			operators.Compatible(was.Description, is.Description)); err != nil {
			return fmt.Errorf("step %s: %w", is.Step, err)
		}
		return nil
	})
	if err != nil || len(steps) == 0 {
		return err
	}
	return pairUp("time step", m.Clocks, clocks, clockName, func(was, is checkpoint.Clock) error {
		return differ("its time is the field", was.Field, is.Field)
	})
}

func differ(what, was, is string) error {
	if was == is {
		return nil
	}
	return fmt.Errorf("%s %s, not %s", what, was, is)
}

func pairUp[T any](what string, stored, current []T, name func(T) string, compare func(was, is T) error) error {
	for _, was := range stored {
		is := named(current, name(was), name)
		if is == nil {
			return fmt.Errorf("it has a %s %q, which this job lacks", what, name(was))
		}
		if err := compare(was, *is); err != nil {
			return err
		}
	}
	for _, is := range current {
		if named(stored, name(is), name) == nil {
			return fmt.Errorf("it lacks this job's %s %q", what, name(is))
		}
	}
	return nil
}
