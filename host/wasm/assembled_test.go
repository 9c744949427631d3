package wasm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// assembled is a module of one page, for what no SDK would do. It takes lines, and its one step runs code.
type assembled struct {
	version int
	kind    abi.StepKind
	// row is the type that the step gives, and results is what lies at resultsAt.
	row     string
	results []byte
	// code and alloc are the bodies of weir_map and weir_alloc. They default to giving resultsAt, and fresh memory.
	code, alloc []byte
}

const (
	cursorAt   = 8
	manifestAt = 16
	resultsAt  = 4096
	heapAt     = 8192

	// The module's functions, imports first.
	sleepFunction, randomFunction, nextFunction, mapFunction = 0, 1, 2, 7
)

const (
	opUnreachable, opLoop, opEnd, opBranch, opCall, opDrop = 0x00, 0x03, 0x0b, 0x0c, 0x10, 0x1a
	opLocal, opGlobal, opSetGlobal, opStore, opGrow        = 0x20, 0x23, 0x24, 0x36, 0x40
	opI32, opAdd, noResult                                 = 0x41, 0x6a, 0x40
)

func constant(n int32) []byte {
	return []byte{opI32, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n>>21) | 0x80, byte(n>>28) & 0x7f}
}

func join(parts ...[]byte) []byte { return slices.Concat(parts...) }
func ops(code ...byte) []byte     { return code }
func sized(b []byte) []byte       { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }
func list(items ...[]byte) []byte { return append([]byte{byte(len(items))}, join(items...)...) }
func forever(code ...[]byte) []byte {
	return join(ops(opLoop, noResult), join(code...), ops(opBranch, 0, opEnd, opUnreachable))
}

func u32s(values ...uint32) (b []byte) {
	for _, v := range values {
		b = le.AppendUint32(b, v)
	}
	return b
}

func (a assembled) bytes() []byte {
	if a.code == nil {
		a.code = constant(resultsAt)
	}
	if a.alloc == nil {
		a.alloc = ops(opGlobal, 0, opGlobal, 0, opLocal, 0, opAdd, opSetGlobal, 0)
	}
	manifest := fmt.Sprintf(`{"abi":%d,"pointer_size":4,"steps":[{"kind":"input","row":{"kind":"string"}},
		{"kind":%q,"function":1,"row":%s},{"kind":"output","from":1}]}`, max(a.version, 1), cmp.Or(a.kind, abi.Map), cmp.Or(a.row, `{"kind":"string"}`))
	name := func(s string) []byte { return sized([]byte(s)) }
	signature := func(params, results []byte) []byte { return join(ops(0x60), sized(params), sized(results)) }
	imported := func(module, field string, t byte) []byte { return join(name(module), name(field), ops(0, t)) }
	exported := func(field string, index byte) []byte { return join(name(field), ops(0, index)) }
	body := func(code []byte) []byte { return sized(join(ops(0), code, ops(opEnd))) }
	data := func(at int32, b []byte) []byte { return join(ops(0), constant(at), ops(opEnd), sized(b)) }
	section := func(id byte, items ...[]byte) []byte { return append([]byte{id}, sized(list(items...))...) }
	const wasi = "wasi_snapshot_preview1"
	return join([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, signature(nil, i32s(1)), signature(nil, nil), signature(i32s(2), i32s(1)), signature(i32s(4), i32s(1))),
		section(2, imported(wasi, "poll_oneoff", 3), imported(wasi, "random_get", 2), imported(abi.ImportModule, abi.ImportNext, 3)),
		section(3, ops(0), ops(0), ops(1), ops(2), ops(3)),
		section(5, ops(0, 1)),
		section(6, join(i32s(1), ops(1), constant(heapAt), ops(opEnd))),
		section(7, join(name("memory"), ops(2, 0)), exported(abi.ExportManifest, 3), exported(abi.ExportCursor, 4),
			exported(abi.ExportReset, 5), exported(abi.ExportAlloc, 6), exported(abi.ExportMap, mapFunction)),
		section(10, body(constant(manifestAt)), body(constant(cursorAt)), body(join(constant(heapAt), ops(opSetGlobal, 0))), body(a.alloc), body(a.code)),
		section(11, data(manifestAt, []byte(manifest)), data(resultsAt, a.results)))
}

// apply gives a module one line, and returns its rows as JSON or the cause of its failure.
func apply(t *testing.T, module []byte, config Config) string {
	t.Helper()
	m, err := Load(t.Context(), "test.wasm", module, config)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	schema, op, err := m.Function()
	if err != nil {
		t.Fatal(err)
	}
	var worker plan.Worker
	defer worker.Close()
	in := record.NewBatch(schema)
	in.Columns[0].AppendText("line")
	in.Len = 1
	var text []byte
	out, _, err := op.New(&worker).Apply(in, 0, func(_ int, cause error) error {
		text = []byte(cause.Error())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range out.Len {
		text = formats.AppendJSON(text, op.Output, out, i)
	}
	return string(text)
}

var greeter = assembled{results: append(u32s(resultsAt+8, 2), "hi"...)}

func TestTheHostTrustsNothing(t *testing.T) {
	const (
		nullable = `{"kind":"nullable","size":9,"element":{"kind":"string"}}`
		numbers  = `{"kind":"list","element":{"kind":"int64"}}`
		empties  = `{"kind":"list","element":{"kind":"row"}}`
		price    = `{"kind":"decimal","precision":3,"scale":1}`
	)
	emits := func(n int32) []byte {
		return join(ops(opLocal, 3), constant(n), ops(opStore, 0, 0), constant(resultsAt))
	}
	for name, c := range map[string]struct {
		module assembled
		want   string
	}{
		"a good string":         {greeter, `{"line":"hi"}`},
		"an empty string":       {assembled{results: u32s(1<<32-1, 0)}, `{"line":""}`},
		"garbage in a NULL":     {assembled{row: nullable, results: u32s(1<<32-1, 99, 0)}, `{"value":null}`},
		"a decimal is rounded":  {assembled{row: price, results: u32s(1255, 0, 0, 0, 2, 0)}, `{"value":12.6}`},
		"a large decimal":       {assembled{row: price, results: u32s(100, 0, 0, 0, 0, 0)}, "100 does not fit DECIMAL(3, 1)"},
		"a wild scale":          {assembled{row: price, results: u32s(1, 0, 0, 0, 0, 1)}, "more than 38 digits"},
		"a wild time of day":    {assembled{row: `{"kind":"time"}`, results: u32s(0, 1<<20)}, "not within a day"},
		"wild results":          {assembled{code: constant(-4)}, "outside its memory"},
		"results at the end":    {assembled{code: constant(pageSize - 7)}, "outside its memory"},
		"a string past the end": {assembled{results: u32s(pageSize-1, 2)}, "outside its memory"},
		"a string that wraps":   {assembled{results: u32s(1<<32-1, 2)}, "outside its memory"},
		"a list that wraps":     {assembled{row: numbers, results: u32s(1<<32-8, 2)}, "outside its memory"},
		"a list of nothings":    {assembled{row: empties, results: u32s(0, 1<<32-1)}, "--max-module-output"},
		"a wild allocation":     {assembled{alloc: constant(pageSize - 1)}, "outside its memory"},
		"a wild count":          {assembled{kind: abi.FlatMap, code: emits(-1)}, "outside its memory"},
		"a count of nothings":   {assembled{kind: abi.FlatMap, row: `{"kind":"row"}`, code: emits(-1)}, "--max-module-output"},
		"a wild cursor":         {assembled{code: join(constant(cursorAt), constant(-1), ops(opStore, 0, 0, opUnreachable))}, "crashed: unreachable"},
		"a stray timer":         {assembled{code: join(constant(0), constant(0), constant(0), constant(1), ops(opCall, nextFunction))}, "outside a process function"},
		"an endless loop":       {assembled{code: forever()}, "--max-module-work"},
		"an endless allocation": {assembled{alloc: forever()}, "--max-module-work"},
		"an endless recursion":  {assembled{code: ops(opLocal, 0, opLocal, 1, opLocal, 2, opLocal, 3, opCall, mapFunction)}, "stack overflow"},
		"endless randomness":    {assembled{code: forever(constant(0), constant(pageSize), ops(opCall, randomFunction, opDrop))}, "--max-module-work"},
		"a hog":                 {assembled{code: join(constant(1<<14), ops(opGrow, 0, opUnreachable))}, "--max-module-memory"},
		"a long sleep": {assembled{
			results: u32s(0, 0, 0, 0, 1, 0, 0, 1<<30),
			code:    join(constant(resultsAt), constant(heapAt), constant(1), constant(0), ops(opCall, sleepFunction)),
		}, "--max-module-work"},
	} {
		if got := apply(t, c.module.bytes(), Config{Limits: Limits{Work: 4e8}}); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s\nwant %s", name, got, c.want)
		}
	}
}

func TestWhatIsNoModuleIsRefused(t *testing.T) {
	good := greeter.bytes()
	for want, module := range map[string][]byte{
		"not a WebAssembly file":           []byte("package main\n"),
		"damaged":                          good[:len(good)/2],
		"no weir module":                   good[:8],
		"ABI version 2":                    assembled{version: 2}.bytes(),
		"not a kind of type":               assembled{row: `{"kind":"float16"}`}.bytes(),
		"must export weir_alloc":           bytes.Replace(good, []byte("weir_alloc"), []byte("weir_other"), 1),
		"must export weir_map":             bytes.Replace(good, []byte("weir_map"), []byte("weir_nap"), 1),
		`does not export its memory`:       bytes.Replace(good, []byte("memory"), []byte("memoir"), 1),
		`"nest" is not exported in module`: bytes.Replace(good, []byte("next"), []byte("nest"), 1),
	} {
		if _, err := Load(t.Context(), "test.wasm", module, Config{}); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "test.wasm: ") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func cachedFiles(t *testing.T, dir string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestADamagedCacheIsMended(t *testing.T) {
	config := Config{CacheDir: filepath.Join(t.TempDir(), "cache")}
	apply(t, greeter.bytes(), config)
	paths := cachedFiles(t, config.CacheDir)
	if len(paths) < 2 {
		t.Fatalf("the cache holds %q, not the metered and the compiled module", paths)
	}
	for _, path := range paths {
		good, _ := os.ReadFile(path)
		if err := os.WriteFile(path, good[:len(good)/2], 0o600); err != nil {
			t.Fatal(err)
		}
		if got := apply(t, greeter.bytes(), config); got != `{"line":"hi"}` {
			t.Errorf("with half of %s: %s", path, got)
		}
		if now, _ := os.ReadFile(path); len(now) != len(good) {
			t.Errorf("%s is still damaged", path)
		}
	}
}

func TestACacheThatOthersCanWriteIsNotUsed(t *testing.T) {
	var log strings.Builder
	config := Config{CacheDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(&log, nil))}
	if err := os.Chmod(config.CacheDir, 0o777); err != nil {
		t.Fatal(err)
	}
	apply(t, greeter.bytes(), config)
	if paths := cachedFiles(t, config.CacheDir); len(paths) > 0 || !strings.Contains(log.String(), "other users can write") {
		t.Errorf("it holds %q, and the log says %s", paths, &log)
	}
}

func TestTheCacheIsBoundedInBytesAndKeepsWhatIsNotItsOwn(t *testing.T) {
	config := Config{CacheDir: filepath.Join(t.TempDir(), "cache")}
	stays := map[string]bool{}
	for age, c := range []struct {
		name  string
		stays bool
	}{
		{strings.Repeat("a", 64) + "-2", true}, {strings.Repeat("b", 64) + "-1", true}, {strings.Repeat("c", 64) + "-2", false},
		{strings.Repeat("notes", 20), true},
	} {
		dir := filepath.Join(config.CacheDir, c.name)
		file := filepath.Join(dir, "sparse")
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(file, nil, 0o600), os.Truncate(file, cacheBytes*2/5),
			os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour))); err != nil {
			t.Fatal(err)
		}
		stays[dir] = c.stays
	}
	apply(t, greeter.bytes(), config)
	for dir, want := range stays {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s should stay: %t; but: %v", dir, want, err)
		}
	}
	if entries, _ := os.ReadDir(config.CacheDir); len(entries) != 4 {
		t.Errorf("it has %d entries", len(entries))
	}
}
