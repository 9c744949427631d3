package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// chartConnector draws each row of a label and a number as a bar.
var chartConnector = connectors.Connector{
	Name: "chart",
	NewSink: func(t *plan.Table, opts options.Set) (connectors.Sink, error) {
		if s := t.Schema(); len(s) < 2 || s[0].Type.Kind != record.String || !s[1].Type.Kind.IsInteger() {
			return nil, errors.New("a chart takes a string and an integer")
		}
		return chart{bar: opts.String("bar", "*")}, opts.Err()
	},
}

const longestBar = 60

// chart writes through, so it has nothing to prepare or commit.
type chart struct{ bar string }

func (chart) Info() connectors.SinkInfo {
	// A sink that takes only inserts gets each key's final row.
	return connectors.SinkInfo{Identity: "chart", Guarantee: connectors.AtLeastOnce, Accepts: connectors.Inserts}
}

func (chart) Open(context.Context, connectors.Env, io.Reader) error { return nil }

// Encode runs on all workers at once.
func (c chart) Encode(_ *plan.Worker, b *record.Batch, _ plan.Fail) (any, error) {
	var lines []byte
	for i, n := range b.Columns[1].Ints {
		lines = fmt.Appendf(lines, "%-12s %s\n", b.Columns[0].Text(i), strings.Repeat(c.bar, int(min(max(n, 0), longestBar))))
	}
	return lines, nil
}

// Write gets what Encode gave, in the order of the input.
func (chart) Write(_ context.Context, lines any) error {
	_, err := os.Stdout.Write(lines.([]byte))
	return err
}

func (chart) Prepare(context.Context, connectors.Barrier, io.Writer) error { return nil }
func (chart) Commit(context.Context) error                                 { return nil }
func (chart) Close() error                                                 { return nil }
