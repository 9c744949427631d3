// Package console has the connectors stdin, stdout, print and blackhole.
// They take their reader or writer, so that a job can run inside a test.
package console

import (
	"context"
	"io"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/cutter"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Stdin returns the connector that reads a format from r.
func Stdin(r io.Reader) connectors.Connector {
	return connectors.Connector{
		Name: "stdin", Formatted: true,
		NewSource: func(t *plan.Table, opts options.Set) (connectors.Source, error) {
			codec, err := tableformat.ForReading(t, opts, "", tableformat.Except(nil))
			if err != nil {
				return nil, err
			}
			return cutter.Pipe("stdin", codec, nil, func(context.Context) (io.ReadCloser, error) { return io.NopCloser(r), nil }), nil
		},
	}
}

// Stdout returns the connector that writes a format to out.
func Stdout(out *Output) connectors.Connector {
	return connectors.Connector{
		Name: "stdout", Formatted: true,
		NewSink: func(t *plan.Table, opts options.Set) (connectors.Sink, error) {
			opts.Accept("sink.parallelism")
			codec, err := tableformat.ForWriting(t, opts, "", tableformat.Except(nil))
			if err != nil {
				return nil, err
			}
			return Formatted("stdout", out, codec), nil
		},
	}
}

// Formatted returns a sink that writes a format through to out.
func Formatted(identity string, out *Output, codec *tableformat.Codec) connectors.Sink {
	return &sink{
		info: connectors.SinkInfo{Identity: identity, Guarantee: connectors.AtLeastOnce, Accepts: codec.Accepts()},
		out:  out, header: codec.Header(), encode: codec.EncodeLines,
	}
}

// Print returns the connector that writes rows as Flink's print does.
func Print(stdout, stderr *Output) connectors.Connector {
	return connectors.Connector{
		Name: "print",
		NewSink: func(t *plan.Table, opts options.Set) (connectors.Sink, error) {
			opts.Accept("sink.parallelism")
			s := &sink{
				info: connectors.SinkInfo{Identity: "print", Guarantee: connectors.AtLeastOnce, Accepts: connectors.Changes},
				out:  stdout,
			}
			if t.Module {
				s.info.Accepts = connectors.Updates
			}
			if opts.Bool("standard-error", false) {
				s.out = stderr
			}
			prefix := opts.String("print-identifier", "")
			if prefix != "" {
				prefix += "> "
			}
			s.encode = func(w *plan.Worker, b *record.Batch, fail plan.Fail) (*tableformat.Lines, error) {
				p := plan.Local(w, s, func() *printer { return &printer{Encoder: formats.NewPrinter(t.Module, prefix)} })
				var err error
				p.Data, p.Records, err = p.Encode(p.Data[:0], p.Records[:0], b, true, fail)
				return &p.Lines, err
			}
			return s, opts.Err()
		},
	}
}

type printer struct {
	formats.Encoder
	tableformat.Lines
}

// Blackhole is the connector that discards its rows.
var Blackhole = connectors.Connector{
	Name: "blackhole",
	NewSink: func(_ *plan.Table, opts options.Set) (connectors.Sink, error) {
		opts.Accept("sink.parallelism")
		nothing := &tableformat.Lines{}
		return &sink{
			info:   connectors.SinkInfo{Identity: "blackhole", Guarantee: connectors.ExactlyOnce, Accepts: connectors.Updates},
			encode: func(*plan.Worker, *record.Batch, plan.Fail) (*tableformat.Lines, error) { return nothing, nil },
		}, nil
	},
}
