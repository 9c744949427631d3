package wasm_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/weirtest"
)

// These tests run testdata/guest in the real binary, where the race detector does not slow the compiler.

const guestFolder = "host/wasm/testdata/guest"

type outcome struct {
	dir, stdout, stderr string
	status              int
	letters             []host.Letter
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func weir(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	p := weirtest.Start(t, dir, args...)
	p.Stdin.Close()
	o := outcome{dir: dir, status: p.Wait()}
	o.stdout, o.stderr = p.Stdout(), p.Stderr()
	letters, _ := os.ReadFile(filepath.Join(dir, "letters.jsonl"))
	for line := range strings.Lines(string(letters)) {
		var l host.Letter
		if err := json.Unmarshal([]byte(line), &l); err != nil {
			t.Fatal(err)
		}
		o.letters = append(o.letters, l)
	}
	return o
}

func runJob(t *testing.T, job, input string, flags ...string) outcome {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "input", input)
	return weir(t, dir, append([]string{"run", weirtest.Module(t, guestFolder), "--param", "job=" + job, "--from", "input"}, flags...)...)
}

func goOn(flags ...string) []string {
	return append(flags, "--dead-letters", "letters.jsonl", "--max-failed", "100%")
}

// want checks the output, and that each dead letter's cause has the text that is given for it.
func (o outcome) want(t *testing.T, stdout string, causes ...string) {
	t.Helper()
	if o.status != 0 || o.stdout != stdout || len(o.letters) != len(causes) {
		t.Fatalf("status %d, output\n%.2000s\nwant\n%.2000s\nletters %+v\nwant %q\n%s", o.status, o.stdout, stdout, o.letters, causes, o.stderr)
	}
	for i, cause := range causes {
		if !strings.Contains(o.letters[i].Cause, cause) {
			t.Errorf("the cause is %s\nwant %q in it", o.letters[i].Cause, cause)
		}
	}
}

func (o outcome) wantError(t *testing.T, status int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if o.status != status || !strings.Contains(o.stderr, text) {
			t.Errorf("status %d, %s\nwant status %d and %q", o.status, o.stderr, status, text)
		}
	}
}

// events turns "a 1 x, b 2 y" into JSON Lines of key, time and word.
func events(text string) string {
	var lines strings.Builder
	for event := range strings.SplitSeq(text, ", ") {
		f := strings.Fields(event)
		fmt.Fprintf(&lines, "{\"key\":%q,\"ts\":%s,\"word\":%q}\n", f[0], f[1], f[2])
	}
	return lines.String()
}

func TestEachMisdeedFailsOnlyItsRecord(t *testing.T) {
	misdeeds := []struct{ word, cause, detail string }{
		{"fail", "told to fail", ""},
		{"panic", "panic: told to panic", "main.obey (main.go:"},
		{"loop", "--max-module-work", "at main.obey"},
		{"recurse", "stack overflow", "main.descend"},
		{"hog", "ran out of its 64 MB of memory", "main.obey"},
		{"sleep", "--max-module-work", ""},
		{"block", "deadlock", ""},
		{"exit", "exited with status 3", ""},
		{"wild", "outside its memory", ""},
		{"stray", "out of bounds memory access", "at main.obey"},
		{"broken", "not UTF-8", ""},
		{"flood", "--max-module-output", ""},
	}
	var input, output string
	var causes []string
	for i, m := range misdeeds {
		input += fmt.Sprintf("a%d b\nlost %s lost\n", i, m.word)
		output += fmt.Sprintf("a%d\nb\n", i)
		causes = append(causes, m.cause)
	}
	o := runJob(t, "map", input, goOn("--max-module-work", "16000000000", "--max-module-memory", "64MB", "--max-module-output", "1MB")...)
	o.want(t, output, causes...)
	for i, l := range o.letters {
		first, _, _ := strings.Cut(l.Cause, "\n")
		if l.Place != fmt.Sprint("input:", 2*i+2) || !l.Replay || !strings.Contains(first, misdeeds[i].cause) || !strings.Contains(l.Cause, misdeeds[i].detail) {
			t.Errorf("%s gave %+v", misdeeds[i].word, l)
		}
	}
}

func TestAFailureStopsTheJobAtItsRecord(t *testing.T) {
	runJob(t, "map", "a\nb panic\nc\n").wantError(t, 1, "input:2", "told to panic", "main.obey", "--dead-letters")
}

func TestABatchOverALimitIsSplit(t *testing.T) {
	large := strings.Repeat("x", 300<<10) + "\n"
	runJob(t, "map", strings.Repeat("large\n", 9), "--max-module-output", "1MB").want(t, strings.Repeat(large, 9))
	for word, limit := range map[string][]string{"busy": {"--max-module-work", "100000000"}, "leak": {"--max-module-memory", "48MB"}} {
		lines := strings.Repeat(word+"\n", 30)
		runJob(t, "map", lines, limit...).want(t, lines)
	}
}

func TestManyFailures(t *testing.T) {
	var input, output strings.Builder
	var causes []string
	for i := range 3000 {
		if fmt.Fprint(&input, i); i%7 < 2 {
			input.WriteString(" fail")
			causes = append(causes, "told to fail")
		} else {
			fmt.Fprintln(&output, i)
		}
		input.WriteString("\n")
	}
	runJob(t, "map", input.String(), goOn()...).want(t, output.String(), causes...)
}

func TestAFailedKeyDropsItsWholeRecord(t *testing.T) {
	runJob(t, "key", "a b\na panic\n\nb exit\na\n", goOn()...).want(t, "a 2\nb 1\n", "told to panic", "status 3")
}

func TestTheWorldOfAModule(t *testing.T) {
	before := time.Now().Unix()
	o, again := runJob(t, "map", "now random talk pry\n"), runJob(t, "map", "random\n")
	lines := strings.Split(o.stdout, "\n")
	if now, _ := strconv.ParseInt(lines[0], 10, 64); now < before || now > time.Now().Unix() {
		t.Fatalf("the module's clock says %q\n%s", lines[0], o.stderr)
	}
	if lines[1]+"\n" == again.stdout {
		t.Errorf("two runs drew %s", lines[1])
	}
	if lines[3] != "true 0" {
		t.Errorf("the module sees files or the environment: %s", lines[3])
	}
	if o.wantError(t, 0, "logged", "printed"); strings.Contains(o.stderr, "\x1b") {
		t.Error("the module wrote an escape to the terminal")
	}
}

func TestRefusals(t *testing.T) {
	runJob(t, "nothing", "").wantError(t, 2, "declares no steps")
	runJob(t, "channel", "").wantError(t, 2, "cannot cross", "chan int")
	runJob(t, "required", "").wantError(t, 2, "needs --param size=VALUE: how large")
	runJob(t, "required", "", "--param", "size=big").wantError(t, 2, "--param size: the value must be an integer")
	runJob(t, "map", "", "--param", "jb=1").wantError(t, 2, `did you mean "job"`)
	runJob(t, "map", "", "--window", "tumble:1s").wantError(t, 2, "has none")
}

const (
	least = `{"b":false,"i8":-128,"i16":-32768,"i32":-2147483648,"i64":-9223372036854775808,"u8":0,"u16":0,"u32":0,"u64":0,"f32":-1.5,"f64":-2.25,` +
		`"price":-1234567890123456789012345678.91,"day":"1969-12-31","clock":"00:00:00","wall":"1901-01-01 00:00:00.000001","instant":"0001-01-01 00:00:00Z",` +
		`"s":"","raw":"","maybe":null,"note":null,"inner":{"name":"","score":null},"other":null,"grid":[],"inners":[],"holes":[],"tags":{}}` + "\n"
	greatest = `{"b":true,"i8":127,"i16":32767,"i32":2147483647,"i64":9223372036854775807,"u8":255,"u16":65535,"u32":4294967295,"u64":18446744073709551615,"f32":0.1,"f64":0.1,` +
		`"price":0.05,"day":"9999-12-31","clock":"23:59:59.999999","wall":"2026-01-02 03:04:05.678901","instant":"2026-01-02 03:04:05.678901Z",` +
		`"s":"héllo \"世界\"","raw":"AP+A","maybe":-7,"note":"","inner":{"name":"in","score":1.5},"other":{"name":"out","score":null},"grid":[[1,2],[],[3]],` +
		`"inners":[{"name":"a","score":null},{"name":"b","score":2.5}],"holes":["x",null,"z"],"tags":{"a":["1","2"],"b":[]}}` + "\n"
)

func TestEveryTypeComesBack(t *testing.T) {
	rows := strings.Repeat(least+greatest+greatest, 300)
	runJob(t, "types", rows).want(t, rows)
	runJob(t, "stored", rows).want(t, least+greatest)
}

func TestAValueThatDoesNotFitFailsItsRecord(t *testing.T) {
	input := least
	for _, change := range [][2]string{{`"u8":0`, `"u8":256`}, {`"u32":0`, `"u32":-1`}, {`"u64":0`, `"u64":-1`}, {`"s":""`, `"s":null`}, {`"i8":-128,`, ""}} {
		input += strings.Replace(least, change[0], change[1], 1) + greatest
	}
	runJob(t, "types", input, goOn()...).want(t, least+strings.Repeat(greatest, 5), `"u8": 256 does not fit`, `"u32": -1 does not fit`, `"u64": -1 does not fit`, `"s"`, `"i8"`)
}

func TestANullColumnOfATableFailsItsRecord(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "in.csv", "a,1,x\na,,y\na,3,z\n")
	write(t, dir, "tables.sql", "CREATE TABLE t (`key` STRING, ts BIGINT, word STRING) WITH ('connector'='filesystem', 'path'='in.csv', 'format'='csv');")
	weir(t, dir, goOn("run", weirtest.Module(t, guestFolder), "--param", "job=reduce", "--tables", "tables.sql", "--from", "t")...).want(t, "a: x z\n", "NULL")
}

func TestCollectionsInMidBatch(t *testing.T) {
	var input string
	results := make([]string, 2)
	for i := range 12 {
		input += fmt.Sprintf("%c%d word\n", 'a'+i%2, i)
		results[i%2] += fmt.Sprintf(",%[1]c%[2]d WORD=%[1]c%[2]d+WORD", 'A'+i%2, i)
	}
	// The limit on output makes several batches of it.
	for _, flags := range [][]string{nil, {"--max-module-output", "200"}} {
		runJob(t, "collect", input, flags...).want(t, results[0][1:]+"\n"+results[1][1:]+"\n")
	}
}

func TestAFailedRowLeavesAccumulatorsAsTheyWere(t *testing.T) {
	input := events("a 1 w, b 2 x, a 3 fail, b 4 y, a 5 exit, b 6 broken, a 7 z")
	causes := []string{"told to fail", "status 3", "not UTF-8"}
	for _, parallelism := range []string{"1", "3"} {
		runJob(t, "reduce", input, goOn("--parallelism", parallelism)...).want(t, "a: w z\nb: x y\n", causes...)
	}
	runJob(t, "reduce", input, goOn("--to", "print")...).want(t, "a: w\nb: x\nb: x y\na: w z\n", causes...)
	runJob(t, "gather", events("a 1 x, a 6 panic, a 7 y"), goOn("--time", "ts", "--window", "hop:10ms/5ms")...).
		want(t, "a -5-5 [x]\na 0-10 [x y]\na 5-15 [y]\n", "told to panic")
}

func TestAReduceFailsInTheSameWindowsWhateverTheBatches(t *testing.T) {
	for _, files := range [][]string{{"a 1 x, a 6 fail"}, {"a 1 x", "a 6 fail"}} {
		in := t.TempDir()
		for i, text := range files {
			write(t, in, fmt.Sprint(i), events(text))
		}
		// The second row is the first of its later window, where no reduce is called.
		weir(t, t.TempDir(), goOn("run", weirtest.Module(t, guestFolder), "--param", "job=reduce", "--from", in, "--time", "ts", "--window", "hop:10ms/5ms")...).
			want(t, "a: x\na: x\na: fail\n", "told to fail")
	}
}

func TestSessionsMerge(t *testing.T) {
	input := events("a 20 late, a 1 early, a 50 apart, a 10 bridge")
	o := runJob(t, "gather", input, "--time", "ts", "--window", "session:10ms")
	o.want(t, "a 1-30 [early | late bridge]\na 50-60 [apart]\n")
}

func TestTheHostsAggregates(t *testing.T) {
	flags := []string{"--to", "sum=sum.txt", "--to", "avg=avg.txt", "--to", "min=min.txt", "--to", "max=max.txt"}
	o := runJob(t, "host", events("a 1 y, b 5 z, a 2 x"), flags...)
	o.want(t, "")
	for name, want := range map[string]string{"sum": "a 3\nb 5\n", "avg": "a 1.5\nb 5\n", "min": "a x\nb z\n", "max": "a 1\nb 2.5\n"} {
		if got, err := os.ReadFile(filepath.Join(o.dir, name+".txt")); string(got) != want {
			t.Errorf("%s gave %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestAFailedCallOfProcessLeavesNoTrace(t *testing.T) {
	flags := goOn("--time", "ts", "--max-delay", "0s", "--parallelism", "1", "--max-module-work", "50000000")
	runJob(t, "process", events("a 1 x, a 2 fail, b 3 +ok, a 4 exit, a 20 y, b 21 z"), flags...).
		want(t, "a 1 [x]\nb 1 [+ok]\na 2 [x y]\nb timer 13\nb 102 [+ok z]\n", "told to fail", "status 3")
	runJob(t, "process", events("a 1 +panic, b 20 x, a 21 y"), flags...).
		want(t, "a 1 [+panic]\nb 1 [x]\na 2 [+panic y]\n", "the timer for 1970-01-01T00:00:00.011Z: panic: told to panic")
	if o := runJob(t, "process", events("a 1 +again"), flags...); o.status != 0 || len(o.letters) == 0 || !strings.Contains(o.letters[0].Cause, "--max-module-work") {
		t.Errorf("an endless chain of timers gave status %d, %+v\n%s", o.status, o.letters, o.stderr)
	}
}

func TestStateExpiresBetweenTheCallsOfOneBatch(t *testing.T) {
	flags := goOn("--time", "ts", "--max-delay", "0s", "--parallelism", "1")
	runJob(t, "ttl", events("a 1 x, b 2 y, a 9 z, b 11 show, b 12 show, a 18 show, a 19 fail, a 19 w, a 20 show"), flags...).
		want(t, "a false 0 []\nb false 0 []\na true 1 [x]\nb true 1 [y]\nb false 0 []\na true 2 [x z]\na false 0 []\na true 1 [w]\n", "told to fail")
	runJob(t, "ttl", events("a 1 x, a 2 tick, b 15 show"), flags...).
		want(t, "a false 0 []\na true 1 [x]\nb false 0 []\na timer 8 true\na timer 14 false\na timer 20 false\n")
	// A state that is cleared starts its time anew, even with an earlier row.
	runJob(t, "ttl", events("a 50 x, a 50 clear, a 1 y, a 11 show"), goOn("--time", "ts")...).
		want(t, "a false 0 []\na true 1 [x]\na false 0 []\na false 0 []\n")
}

func TestLists(t *testing.T) {
	// The second key's rows fill more than a chunk, so that the list is stored in between.
	between := strings.Repeat(events("b 0 "+strings.Repeat("x", 1000)), 300)
	input := events("a 0 show, a 0 1, a 0 2") + between + events("a 0 3, a 0 show, a 0 empty, a 0 4, a 0 show") + between + events("a 0 show, a 0 clear, a 0 show")
	runJob(t, "lists", input).want(t, "a false []\na true [1 2 3]\na true [4]\na true [4]\na false []\n")
	// An item is state, with no call of Update and wherever the batch ends.
	runJob(t, "lists", events("a 0 aside, a 0 show")+between+events("a 0 show")).want(t, "a true [aside]\na true [aside]\n")
}

func TestChangesAreReadAndSet(t *testing.T) {
	input := `{"op":"c","after":{"id":1}}` + "\n" + `{"op":"u","before":{"id":1},"after":{"id":2}}` + "\n" + `{"op":"d","before":{"id":2}}` + "\n"
	runJob(t, "changes", input, "--format", "debezium-json", "--to", "print").want(t, "-D(1,+I)\n(1,-U)\n(2,-D)\n")
	runJob(t, "reduce", "", "--format", "debezium-json").wantError(t, 2, "cannot take a row back")
}

func TestAFunctionInSQL(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "in.jsonl", `{"s":"a b"}`+"\n"+`{"s":null}`+"\n"+`{"s":"c fail"}`+"\n"+`{"s":"d"}`+"\n")
	script := "CREATE TABLE t (s STRING) WITH ('connector'='filesystem', 'path'='in.jsonl', 'format'='json'); CREATE FUNCTION f AS '%s'; SELECT s, w FROM t, LATERAL TABLE(f(s)) AS r(w);"
	write(t, dir, "job.sql", fmt.Sprintf(script, weirtest.Module(t, guestFolder)))
	weir(t, dir, goOn("sql", "job.sql")...).want(t, "+I[a b, a]\n+I[a b, b]\n+I[d, d]\n", "told to fail")
	write(t, dir, "job.sql", fmt.Sprintf(script, weirtest.Module(t, "udfs/wordcount")))
	weir(t, dir, "sql", "job.sql").wantError(t, 2, "reduce step")
}

func TestAScalarFunctionInSQL(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "in.jsonl", `{"s":" a"}`+"\n"+`{"s":null}`+"\n"+`{"s":"b c"}`+"\n"+`{"s":""}`+"\n"+`{"s":"fail"}`+"\n"+`{"s":"d"}`+"\n")
	script := "CREATE TABLE t (s STRING) WITH ('connector'='filesystem', 'path'='in.jsonl', 'format'='json'); CREATE FUNCTION f AS '%s'; SELECT s, UPPER(f(s)) FROM t;"
	write(t, dir, "job.sql", fmt.Sprintf(script, weirtest.Module(t, guestFolder)))
	weir(t, dir, goOn("sql", "job.sql")...).want(t, "+I[ a, A]\n+I[null, null]\n+I[, null]\n+I[d, D]\n", "one", "told to fail")
}

func TestMetadataFillsAField(t *testing.T) {
	in := t.TempDir()
	write(t, in, "first.jsonl", events("a 1 x"))
	write(t, in, "second.jsonl", events("b 2 y"))
	weir(t, t.TempDir(), "run", weirtest.Module(t, guestFolder), "--param", "job=metadata", "--from", in, "--parallelism", "1").
		want(t, "a first.jsonl x\nb second.jsonl y\n")
}

func TestAClockTimerFiresWhileTheInputIsIdle(t *testing.T) {
	p := weirtest.Start(t, t.TempDir(), "run", weirtest.Module(t, guestFolder), "--param", "job=clock", "--format", "json")
	_, err := fmt.Fprint(p.Stdin, events("a 50 soon, b 86400000 tomorrow"))
	weirtest.Must(t, err)
	const soon = "a soon clock=true early=false ended=false\n"
	p.Await("the timer", func() bool { return strings.Contains(p.Stdout(), "\n") })
	if got := p.Stdout(); got != soon {
		t.Fatalf("before the end it gave %q, want %q", got, soon)
	}
	p.Stdin.Close()
	p.Succeed()
	if got := p.Stdout(); got != soon+"b tomorrow clock=true early=true ended=true\n" {
		t.Errorf("after the end it gave %q, want the other timer too", got)
	}
}

func TestAdviceAfterAStepThatUpdates(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "tables.sql", "CREATE TABLE t (`key` STRING, ts BIGINT, word STRING) WITH "+
		"('connector'='filesystem', 'path'='"+t.TempDir()+"', 'format'='csv', 'source.monitor-interval'='1s');")
	weir(t, dir, "run", weirtest.Module(t, guestFolder), "--param", "job=recount", "--tables", "tables.sql", "--from", "t").
		wantError(t, 2, "step count has no window", "give that step a window")
}
