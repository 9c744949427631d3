package filesystem

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/console"
	"github.com/weirstream/weir/connectors/tableformat"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

func newSink(t *plan.Table, opts options.Set) (connectors.Sink, error) {
	c, err := readConfig(t, opts)
	if err != nil {
		return nil, err
	}
	codec, err := tableformat.ForWriting(t, opts, "", func(column plan.Column) bool { return c.holds(column) || column.Metadata != "" })
	if err != nil {
		return nil, err
	}
	folder, stream := c.localKind()
	if stream {
		return newStreamSink(c.identity(), codec), nil
	}
	folder = folder || strings.HasSuffix(c.location, "/") || len(c.partitions.names) > 0
	if c.mode == "auto" {
		c.mode = modeParts
		if !folder && (formatOfName(c.location) != "" || compressionOf(c.location) != nil) {
			c.mode = modeFile
		}
	}
	e := encoder{config: c, codec: codec}
	if c.mode == modeParts {
		return &partsSink{encoder: e, open: map[string]*draft{}}, nil
	}
	if folder {
		return nil, fmt.Errorf("%s is a folder, and cannot be written as a single file", c.identity())
	}
	if e.compression = compressionOf(c.location); e.compression != nil && e.compression.newWriter == nil {
		return nil, fmt.Errorf("%s: weir compresses only to .gz and .zst", c.identity())
	}
	if c.mode == modeAppend {
		return newAppendSink(e)
	}
	return newFileSink(e, opts)
}

// payload is a batch as the bytes for each folder.
type payload []portion

type portion struct {
	// folder is empty, or ends in a slash.
	folder string
	data   []byte
}

// encoder is what the sinks of all modes share.
type encoder struct {
	*config
	codec       *tableformat.Codec
	compression *compression
}

func (e *encoder) Info() connectors.SinkInfo {
	return connectors.SinkInfo{
		Identity: e.identity(), Guarantee: connectors.ExactlyOnce, Accepts: e.codec.Accepts(),
		AtEnd: e.mode == modeFile, OneWriter: e.mode != modeParts,
	}
}

type encoderLocal struct {
	splitter
	packer
}

func (e *encoder) Encode(w *plan.Worker, b *record.Batch, fail plan.Fail) (any, error) {
	lines, err := e.codec.EncodeLines(w, b, fail)
	if err != nil {
		return nil, err
	}
	l := plan.Local(w, e, func() *encoderLocal { return &encoderLocal{index: map[string]int{}} })
	if len(e.partitions.names) > 0 {
		return &l.payload, l.split(&e.partitions, b, lines.Data, lines.Records, fail)
	}
	l.payload = l.payload[:0]
	if len(lines.Data) > 0 {
		var data []byte
		data, err = l.pack(e.compression, lines.Data)
		l.payload = append(l.payload, portion{data: data})
	}
	return &l.payload, err
}

// header returns the first bytes of a file.
func (e *encoder) header() ([]byte, error) { return new(packer).pack(e.compression, e.codec.Header()) }

// readState reads what Prepare wrote as JSON, and returns what follows it. State of another mode is refused.
func (e *encoder) readState(state io.Reader, into any) (io.Reader, error) {
	decoder := json.NewDecoder(state)
	var head struct {
		Mode  string          `json:"mode"`
		State json.RawMessage `json:"state"`
	}
	err := decoder.Decode(&head)
	if err == nil && head.Mode != e.mode {
		return nil, fmt.Errorf("%s was written with sink.mode %q, and cannot go on with %q; start over with --fresh", e.identity(), head.Mode, e.mode)
	} else if err == nil {
		err = json.Unmarshal(head.State, into)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkpoint's state for %s cannot be read: %w", e.identity(), err)
	}
	return io.MultiReader(decoder.Buffered(), state), nil
}

func (e *encoder) writeState(state io.Writer, value any) error {
	data, err := json.Marshal(map[string]any{"mode": e.mode, "state": value})
	if err == nil {
		_, err = state.Write(data)
	}
	return err
}

// streamSink writes through to a named pipe or a device.
type streamSink struct {
	connectors.Sink
	file struct{ io.WriteCloser }
}

func newStreamSink(path string, codec *tableformat.Codec) *streamSink {
	s := &streamSink{}
	s.Sink = console.Formatted(path, console.NewOutput(&s.file), codec)
	return s
}

// Open waits for a pipe's reader, as any program does.
func (s *streamSink) Open(ctx context.Context, env connectors.Env, _ io.Reader) error {
	if env.Check {
		return nil
	}
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(s.Info().Identity, os.O_WRONLY|os.O_APPEND, 0)
		opened <- err
	}()
	select {
	case err := <-opened:
		if err == nil {
			s.file.WriteCloser = file
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *streamSink) Close() error {
	if s.file.WriteCloser == nil {
		return nil
	}
	return s.file.Close()
}
