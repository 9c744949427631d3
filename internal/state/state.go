// Package state looks into a job's checkpoint, whether the job is running or not.
package state

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/internal/job"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Action is something to do with a checkpoint.
type Action func(ctx context.Context, store *checkpoint.Store, m *checkpoint.Manifest, out io.Writer) error

// Do runs an action on the checkpoint in a location. A running job removes a checkpoint's parts when it stores the
// next, so an action that fails is tried again if there is a newer one.
func Do(ctx context.Context, location string, action Action, out io.Writer) error {
	store, err := open(location)
	if err != nil {
		return err
	}
	defer store.Close()
	var tried *checkpoint.Manifest
	var failure error
	for range 10 {
		m, err := store.Load(ctx)
		switch {
		case err != nil:
			return err
		case m == nil:
			return fmt.Errorf("%s has no checkpoint; give the folder that the job has as its --state", store.Path())
		case tried != nil && m.Epoch == tried.Epoch:
			return failure
		}
		var text strings.Builder
		if tried, failure = m, action(ctx, store, m, &text); failure == nil {
			_, err = io.WriteString(out, text.String())
			return err
		}
	}
	return failure
}

func open(location string) (*checkpoint.Store, error) {
	location, settings, err := job.SplitLocation(location)
	if err != nil {
		return nil, err
	}
	files, err := storage.New(location, options.New(settings))
	if err != nil {
		return nil, err
	}
	return checkpoint.NewStore(files), nil
}

// Show writes positions, watermarks and sizes, and verifies every part.
func Show(ctx context.Context, store *checkpoint.Store, m *checkpoint.Manifest, out io.Writer) error {
	for _, part := range m.Parts() {
		if err := store.Verify(ctx, part); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "job %s, checkpoint %d, taken %s, %s\n", m.Job, m.Epoch, m.Taken.Format(time.RFC3339), options.FormatSize(m.Size()))
	if m.Finished {
		fmt.Fprintln(out, "the job has finished")
	}
	for _, s := range m.Sources {
		fmt.Fprintf(out, "source %q reads %s\n", s.Step, s.Identity)
		for _, p := range s.Positions {
			fmt.Fprintf(out, "  %s: offset %d\n", p.Partition, p.Offset)
		}
	}
	for _, c := range m.Clocks {
		fmt.Fprintf(out, "step %q: watermark %s\n", c.Step, moment(c.Watermark))
	}
	for _, s := range m.Steps {
		var size int64
		for _, part := range s.Shards {
			size += part.Size
		}
		fmt.Fprintf(out, "step %q: %d entries, %d timers, %s\n  key: %s\n  state: %s\n",
			s.Step, s.Entries, s.Timers, options.FormatSize(size), shownKey(s.Description), s.Description.State)
	}
	for _, s := range m.Sinks {
		fmt.Fprintf(out, "sink %q writes %s\n", s.Step, s.Identity)
	}
	return nil
}

// shownKey drops the underscore that keeps the key of a module's step apart from its record's fields.
func shownKey(d operators.Description) record.Schema {
	key := slices.Clone(d.Key)
	if d.Kind == "fold" || d.Kind == "process" {
		for i := range key {
			key[i].Name = strings.TrimPrefix(key[i].Name, "_")
		}
	}
	return key
}

// withShownKey keeps the underscore if an entry, which has the key beside the state's fields, would have a name twice.
func withShownKey(d operators.Description) operators.Description {
	if key := shownKey(d); !slices.ContainsFunc(key, func(f record.Field) bool { return d.State.Index(f.Name) >= 0 }) {
		d.Key = key
	}
	return d
}

func moment(ms int64) string {
	switch ms {
	case record.StartOfTime:
		return "none yet"
	case record.EndOfTime:
		return "the end of time"
	}
	return time.UnixMilli(ms).UTC().Format("2006-01-02 15:04:05.000")
}

// Save returns an action that copies the checkpoint to a location that has none.
func Save(location string) Action {
	return func(ctx context.Context, store *checkpoint.Store, m *checkpoint.Manifest, out io.Writer) error {
		to, err := open(location)
		if err != nil {
			return err
		}
		defer to.Close()
		if there, err := to.Load(ctx); there != nil || err != nil {
			return fmt.Errorf("%s already holds state; save to a new folder", to.Path())
		}
		if err := store.CopyTo(ctx, m, to); err != nil {
			return err
		}
		fmt.Fprintf(out, "saved checkpoint %d; to roll back, run the job with --state %s\n", m.Epoch, to.Path())
		return nil
	}
}

// Find returns an action that writes, as JSON Lines, all that any step holds for a key with these fields.
func Find(fields []string) Action {
	return func(ctx context.Context, store *checkpoint.Store, m *checkpoint.Manifest, out io.Writer) error {
		found := 0
		var keys []string
		for _, step := range m.Steps {
			keys = append(keys, fmt.Sprintf("%q is keyed by (%s)", step.Step, shownKey(step.Description)))
			key := parseKey(step.Description.Key, fields)
			if key == nil {
				continue
			}
			for _, part := range step.Shards {
				err := store.Read(ctx, part, func(r io.Reader) error {
					held, err := operators.Inspect(r, withShownKey(step.Description), key)
					if err == nil {
						found += writeHeld(out, step.Step, held)
					}
					return err
				})
				if err != nil {
					return err
				}
			}
		}
		if found == 0 {
			return fmt.Errorf("no step holds the key %q; %s", fields, strings.Join(append(keys, "give --key once for each field"), "; "))
		}
		return nil
	}
}

// parseKey returns nil if the fields are no key of this schema. A key that is a row is given field by field.
func parseKey(schema record.Schema, fields []string) *record.Batch {
	key := record.NewBatch(schema)
	key.Len = 1
	for leaves := slices.Clone(key.Columns); len(leaves) > 0; {
		v := leaves[0]
		if leaves = leaves[1:]; v.Type.Kind == record.Row {
			v.Rows, leaves = 1, append(slices.Clone(v.Children), leaves...)
			continue
		}
		if len(fields) == 0 || len(v.Children) > 0 || v.AppendParsed([]byte(fields[0]), nil) != nil {
			return nil
		}
		fields = fields[1:]
	}
	if len(fields) > 0 {
		return nil
	}
	return key
}

func writeHeld(out io.Writer, step string, held *operators.Inspection) int {
	name, _ := json.Marshal(step)
	for row := range held.Entries.Len {
		fmt.Fprintf(out, "{\"step\":%s,\"state\":%s}\n", name, formats.AppendJSON(nil, held.Schema, held.Entries, row))
	}
	for _, t := range held.Timers {
		fmt.Fprintf(out, "{\"step\":%s,\"timer\":%q,\"processing_time\":%t}\n", name, moment(t.At), t.Processing)
	}
	return held.Entries.Len + len(held.Timers)
}
