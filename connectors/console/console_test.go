package console_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/console"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

var table = &plan.Table{Columns: []plan.Column{{Name: "line", Type: record.Of(record.String)}}}

func stdin(t *testing.T, r io.Reader, format string) connectors.Source {
	source, err := console.Stdin(r).NewSource(table, options.New(map[string]string{"format": format}))
	weirtest.Must(t, err)
	t.Cleanup(func() { weirtest.Must(t, source.Close()) })
	_, err = source.Open(t.Context(), conformance.Env(t), nil)
	weirtest.Must(t, err)
	if chunk, err := source.Read(t.Context()); err != nil || len(chunk.Live) != 1 {
		t.Fatalf("the first chunk is %+v, %v", chunk, err)
	}
	return source
}

func read(ctx context.Context, source connectors.Source) ([]string, error) {
	chunk, err := source.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer chunk.Records.Release()
	b, _, err := chunk.Records.Decode(&plan.Worker{}, func(_ int, cause error) error { return cause })
	var lines []string
	for i := 0; err == nil && i < b.Len; i++ {
		lines = append(lines, strings.Clone(b.Columns[0].Text(i)))
	}
	return lines, err
}

func readAll(ctx context.Context, source connectors.Source) (all []string, err error) {
	for err == nil {
		var lines []string
		lines, err = read(ctx, source)
		all = append(all, lines...)
	}
	return all, err
}

func TestLoneLineGoesThroughAndReadHeedsItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		source := stdin(t, r, "text")
		for _, step := range [][2]string{{"a\nha", "a"}, {"lf\n", "half"}} {
			go func() { _, _ = io.WriteString(w, step[0]) }()
			if lines, err := read(t.Context(), source); err != nil || !slices.Equal(lines, step[1:]) {
				t.Fatalf("got %q, %v", lines, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 1)
			if _, err := read(ctx, source); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("got %v", err)
			}
			cancel()
		}
	})
}

func TestFastPipeGivesFullChunks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := stdin(t, strings.NewReader(strings.Repeat("1234567\n", 1<<18)), "text")
		_, err := read(t.Context(), source)
		weirtest.Must(t, err)
		synctest.Wait()
		if lines, err := read(t.Context(), source); err != nil || len(lines) != connectors.ChunkSize/8 {
			t.Fatalf("got %d lines, %v", len(lines), err)
		}
	})
}

func TestRowsDoNotDependOnHowBytesArrive(t *testing.T) {
	long := strings.Repeat("x\n", connectors.ChunkSize)
	for input, want := range map[string][]string{
		"\uFEFFline\r\na\r\n\"b\r\nc\"\r\n\r\nd": {"a", "b\r\nc", "d"},
		"a\n\"" + long + "\"\nb\n":               {"a", long, "b"},
		"line":                                   nil,
		"":                                       nil,
	} {
		slow := map[bool]func(io.Reader) io.Reader{true: iotest.OneByteReader, false: iotest.HalfReader}[len(input) < 100]
		for _, wrap := range []func(io.Reader) io.Reader{slow, iotest.DataErrReader} {
			got, err := readAll(t.Context(), stdin(t, wrap(strings.NewReader(input)), "csv"))
			if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
				t.Errorf("%.20q: got %.20q, %v", input, got, err)
			}
		}
	}
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	broken := errors.New("broken")
	got, err := readAll(t.Context(), stdin(t, io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(broken)), "text"))
	if !errors.Is(err, broken) || !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

type endless struct{}

var letters = bytes.Repeat([]byte{'x'}, 1<<16)

func (endless) Read(p []byte) (int, error) { return copy(p, letters), nil }

func TestEndlessRecordIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 64 MB")
	}
	_, err := readAll(t.Context(), stdin(t, io.MultiReader(strings.NewReader("a\n"), endless{}), "text"))
	if !errors.Is(err, formats.ErrTooLarge) || !strings.HasPrefix(err.Error(), "stdin:2: ") {
		t.Errorf("got %v", err)
	}
}

func write(ctx context.Context, c connectors.Connector, values map[string]string, lines ...string) error {
	sink, err := c.NewSink(table, options.New(values))
	if err != nil {
		return err
	}
	b := record.NewBatch(table.Schema())
	for _, line := range lines {
		b.Columns[0].AppendText(line)
		b.Len++
	}
	payload, err := sink.Encode(&plan.Worker{}, b, func(_ int, cause error) error { return cause })
	if err == nil && b.Len > 0 {
		err = sink.Write(ctx, payload)
	}
	return errors.Join(err, sink.Prepare(ctx, connectors.Barrier{End: true}, nil), sink.Close())
}

func TestWhatSinksWrite(t *testing.T) {
	var stdout, stderr strings.Builder
	out := console.NewOutput(&stdout)
	printer, csv := console.Print(out, console.NewOutput(&stderr)), map[string]string{"format": "csv", "csv.header": "true"}
	weirtest.Must(t, errors.Join(
		write(t.Context(), printer, nil, "a"),
		write(t.Context(), printer, map[string]string{"print-identifier": "id", "standard-error": "true"}, "b"),
		write(t.Context(), console.Stdout(out), csv, "c"),
		write(t.Context(), console.Stdout(out), csv),
		write(t.Context(), console.Blackhole, nil, "d"),
	))
	if stdout.String() != "+I[a]\nline\nc\nline\n" || stderr.String() != "id> +I[b]\n" {
		t.Errorf("got %q and %q", &stdout, &stderr)
	}
}

var text = map[string]string{"format": "text"}

// halting is a writer that lets others run after each byte.
type halting struct{ bytes chan byte }

func (h halting) Write(p []byte) (int, error) {
	for _, c := range p {
		h.bytes <- c
	}
	return len(p), nil
}

func TestSinksDoNotMixTheirLines(t *testing.T) {
	w := halting{make(chan byte)}
	stdout := console.Stdout(console.NewOutput(w))
	want := []string{"aaaaaaaa", "bbbbbbbb", "cccccccc"}
	var sinks sync.WaitGroup
	for _, line := range want {
		sinks.Go(func() { _ = write(t.Context(), stdout, text, line) })
	}
	got := make([]byte, 27)
	for i := range got {
		got[i] = <-w.bytes
	}
	sinks.Wait()
	if !slices.Equal(slices.Sorted(strings.FieldsSeq(string(got))), want) {
		t.Errorf("got %q", got)
	}
}

func TestClosedPipe(t *testing.T) {
	r, w, err := os.Pipe()
	weirtest.Must(t, errors.Join(err, r.Close()))
	defer w.Close()
	if err := write(t.Context(), console.Stdout(console.NewOutput(w)), text, "a"); !errors.Is(err, connectors.ErrReaderGone) {
		t.Errorf("got %v", err)
	}
}

// terminal is a writer that can be paused.
type terminal struct {
	sync.Mutex
	bytes.Buffer
}

func (t *terminal) Write(p []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.Buffer.Write(p)
}

func TestStdoutConforms(t *testing.T) {
	screen := &terminal{}
	conformance.Sink(t, console.Stdout(console.NewOutput(screen)), func(t *testing.T) conformance.Target {
		screen.Reset()
		return conformance.Target{
			Options: map[string]string{"format": "json"},
			Rows:    func() []conformance.Row { return conformance.ParseJSON(t, screen.Bytes()) },
			Break:   func() func() { screen.Lock(); return screen.Unlock },
		}
	})
}
