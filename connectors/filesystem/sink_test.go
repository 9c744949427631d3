package filesystem_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

func TestPartsRollBySizeAndAppearAtCommit(t *testing.T) {
	dir := t.TempDir()
	w := mustOpenSink(t, table(dir, "sink.rolling-policy.file-size", "4"), conformance.Env(t), nil)
	w.write("a").write("b").write("c").prepare(false)
	equal(t, tree(t, dir), "hidden", "hidden")
	must(t, w.Commit(t.Context()))
	equal(t, tree(t, dir), "hidden", "a\nb\n")
	w.commit(true)
	equal(t, tree(t, dir), "a\nb\n", "c\n")
}

func TestQuietPartAsksForTheBarrierThatRollsIt(t *testing.T) {
	for _, option := range []string{"sink.rolling-policy.rollover-interval", "sink.rolling-policy.inactivity-interval"} {
		dir, env, asked := t.TempDir(), conformance.Env(t), make(chan bool, 1)
		env.RequestCheckpoint = func() { asked <- true }
		w := mustOpenSink(t, table(dir, option, "100ms"), env, nil)
		if w.write("a").commit(false); tree(t, dir)[0] == "hidden" {
			<-asked
			w.commit(false)
		}
		equal(t, tree(t, dir), "a\n")
	}
}

func TestEmptyEpochsTouchNoFile(t *testing.T) {
	for _, mode := range []string{"parts", "file", "append"} {
		dir := t.TempDir()
		w := mustOpenSink(t, table(dir+"/sub/out", "sink.mode", mode), conformance.Env(t), nil)
		w.write("a").commit(false)
		must(t, os.RemoveAll(dir+"/sub"))
		put(t, dir+"/sub", "any access below here would fail")
		w.commit(false)
		must(t, os.Remove(dir+"/sub"))
	}
}

func TestPartsOfAnEarlierRun(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/README", "keep\n")
	mustOpenSink(t, table(dir), conformance.Env(t), nil).write("first").commit(true)
	_, err := openSink(t, table(dir), conformance.Env(t), nil)
	wantError(t, err, "already has results of another run")

	mustOpenSink(t, table(dir, "sink.existing-parts", "append"), conformance.Env(t), nil).write("second").commit(true)
	w := mustOpenSink(t, table(dir, "sink.existing-parts", "overwrite"), conformance.Env(t), nil).write("third")
	w.commit(false)
	equal(t, slices.Sorted(slices.Values(tree(t, dir))), "first\n", "hidden", "keep\n", "second\n")
	w.commit(true)
	equal(t, tree(t, dir), "keep\n", "third\n")
}

func TestWritersOfOneRunShareAFolder(t *testing.T) {
	dir, one := t.TempDir(), conformance.Env(t)
	two := one
	two.Step = "other"
	state := mustOpenSink(t, table(dir), one, nil).write("a").commit(false)
	other := mustOpenSink(t, table(dir), two, nil).write("b")
	mustOpenSink(t, table(dir), one, state).write("c").commit(true)
	other.commit(true)
	equal(t, slices.Sorted(slices.Values(tree(t, dir))), "a\n", "b\n", "c\n")
}

func TestFormerWriterCannotTouchRecoveredParts(t *testing.T) {
	dir, env := t.TempDir(), conformance.Env(t)
	state := mustOpenSink(t, table(dir), env, nil).write("a").commit(false)
	drafts, err := os.ReadDir(dir)
	must(t, err)
	frozen, err := os.OpenFile(dir+"/"+drafts[0].Name(), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer frozen.Close()
	mustOpenSink(t, table(dir), env, state)
	_, err = frozen.WriteString("stale\n")
	must(t, err)
	equal(t, tree(t, dir), "a\n")
}

func TestOlderCheckpointIsNoticed(t *testing.T) {
	for _, size := range []string{"1", "1MB"} {
		dir, env := t.TempDir(), conformance.Env(t)
		out := table(dir, "sink.rolling-policy.file-size", size)
		w := mustOpenSink(t, out, env, nil)
		old := w.write("a").commit(false)
		w.write("b").commit(true)
		if _, err := openSink(t, out, env, old); !errors.Is(err, connectors.ErrAhead) {
			t.Fatalf("got %v", err)
		}
		env.Run, env.RolledBack = "new", true
		state := mustOpenSink(t, out, env, nil).write("c").commit(false)
		env.RolledBack = false
		mustOpenSink(t, out, env, state).commit(true)
		equal(t, slices.Sorted(strings.FieldsSeq(strings.Join(tree(t, dir), ""))), "a", "b", "c")
	}
}

func TestLostDraftIsAnError(t *testing.T) {
	for _, name := range []string{"/", "/out.txt"} {
		dir, env := t.TempDir(), conformance.Env(t)
		state := mustOpenSink(t, table(dir+name), env, nil).write("a").commit(false)
		drafts, err := os.ReadDir(dir)
		must(t, err)
		must(t, os.Truncate(dir+"/"+drafts[0].Name(), 1))
		_, err = openSink(t, table(dir+name), env, state)
		wantError(t, err, "has 1 bytes, but the checkpoint counts on 2")
		must(t, os.RemoveAll(dir))
		_, err = openSink(t, table(dir+name), env, state)
		wantError(t, err, "gone")
	}
}

func TestPartitionValuesStayInsideTheFolder(t *testing.T) {
	dir := t.TempDir()
	out := table(dir)
	out.Columns, out.PartitionedBy = []plan.Column{column("k", record.String), column("line", record.String)}, []string{"k"}
	w := mustOpenSink(t, out, conformance.Env(t), nil)
	w.write("a|1", "../../x|2", "a|null", "a|", "null|3", strings.Repeat("/", 90)+"|4", "a|5", "é %|6").commit(true)
	equal(t, tree(t, dir), "k=..%2F..%2Fx/2\n", "k=__DEFAULT_PARTITION__/3\n", "k=a/1\n\n5\n", "k=é %25/6\n")
	if len(w.failed) != 2 {
		t.Errorf("the rows that failed: %v", w.failed)
	}
	r, err := readAll(t, out, nil)
	must(t, err)
	equal(t, r.rows, "../../x|2", "null|3", "a|1", "a|", "a|5", "é %|6")
}

func TestSingleFileIsReplacedOnlyAtTheEnd(t *testing.T) {
	dir, env := t.TempDir(), conformance.Env(t)
	env.Durable = false
	file, link := put(t, dir+"/real.txt", "old\n"), t.TempDir()+"/link.txt"
	must(t, errors.Join(os.Chmod(file, 0o600), os.Symlink(file, link)))
	w := mustOpenSink(t, table(link), env, nil)
	w.write("failed").commit(false)
	must(t, w.Close())
	equal(t, tree(t, dir), "old\n")

	mustOpenSink(t, table(link), env, nil).write("killed")
	env.Run = "again"
	mustOpenSink(t, table(link), env, nil).write("new").commit(true)
	equal(t, tree(t, dir), "new\n")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

func TestSingleFileHasOneHeaderAndMayBeCompressed(t *testing.T) {
	for _, name := range []string{"/out.csv", "/out.csv.gz", "/out.csv.zst"} {
		path, env := t.TempDir()+name, conformance.Env(t)
		out := table(path, "format", "csv", "csv.header", "true")
		w := mustOpenSink(t, out, env, nil)
		state := w.write("a").commit(false)
		w.write("lost")
		mustOpenSink(t, out, env, state).write("b").commit(true)
		r, err := readAll(t, table(path), nil)
		must(t, err)
		equal(t, r.rows, "line", "a", "b")

		mustOpenSink(t, table(path), env, nil).commit(true)
		r, err = readAll(t, table(path), nil)
		must(t, err)
		equal(t, r.rows)
	}
}

func TestAppendedFile(t *testing.T) {
	dir, env := t.TempDir(), conformance.Env(t)
	path := dir + "/new/letters"
	out := table(path, "sink.mode", "append")
	mustOpenSink(t, out, env, nil).commit(true)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Fatal("something was made with no row to write")
	}
	for found, want := range map[string]string{
		"old\n": "old\none\ntwo\n", "old\none\nt": "old\none\ntwo\n", "old\none\ntwo\n": "old\none\ntwo\n",
		"old\none\ntwo\nlater\n": "old\none\ntwo\nlater\n", "old\nother": "old\nother\none\ntwo\n", "": "one\ntwo\n",
	} {
		put(t, path, "old")
		state := mustOpenSink(t, out, env, nil).write("one", "two").prepare(false)
		put(t, path, found)
		mustOpenSink(t, out, env, state)
		equal(t, []string{content(t, path)}, want)
	}
}

func TestCheckOverlap(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "in/a.txt", "a")
	put(t, "elsewhere/b.txt", "b")
	must(t, errors.Join(os.Symlink("in/a.txt", "soft.txt"), os.Link("in/a.txt", "hard.txt"), os.Symlink("in", "alias"),
		os.Symlink("in/new.txt", "dangling.txt"), os.Symlink("../elsewhere", "in/linked")))
	check := func(in string, outs ...*plan.Table) error {
		var sinks []connectors.Sink
		for _, out := range outs {
			sinks = append(sinks, construct(t, out, filesystem.Connector.NewSink))
		}
		stdin, err := os.Open("elsewhere/b.txt")
		must(t, err)
		defer stdin.Close()
		return filesystem.CheckOverlap([]connectors.Source{construct(t, table(in), filesystem.Connector.NewSource)}, sinks, stdin)
	}
	for _, c := range [][2]string{
		{"in/a.txt", "./in/../in/a.txt"}, {"in/a.txt", "soft.txt"}, {"soft.txt", "in/a.txt"}, {"in/a.txt", "hard.txt"},
		{"in", "in/"}, {"in", "alias/new/deeper/"}, {"in", "dangling.txt"}, {"in", "elsewhere/c.txt"}, {".", "out.txt"},
		{"s3://b/in/", "s3a://b/in/out.txt"},
	} {
		if err := check(c[0], table(c[1])); err == nil || !strings.Contains(err.Error(), "own input") {
			t.Errorf("from %s to %s: %v", c[0], c[1], err)
		}
	}
	for _, c := range [][2]string{{"in", "inner/"}, {"in", "in/_out/"}, {"in/a.txt", "in/b.txt"}, {"in/a.txt", "in/"}, {".", ".weir/x.txt"}} {
		if err := check(c[0], table(c[1])); err != nil {
			t.Errorf("from %s to %s: %v", c[0], c[1], err)
		}
	}
	wantError(t, check("in/a.txt", table("in/", "sink.existing-parts", "overwrite")), "own input")
	wantError(t, check("in/a.txt", table("elsewhere/b.txt")), "standard input")
	wantError(t, check("in/a.txt", table("x.txt"), table("./x.txt", "sink.mode", "append")), "two outputs")
	must(t, check("in/a.txt", table("out/"), table("out/")))
}

func TestPartitionValuesComeBackAsTheyWereWritten(t *testing.T) {
	dir := t.TempDir()
	out := table(dir)
	out.PartitionedBy, out.Columns = []string{"key"}, append(out.Columns, column("key", record.String))
	var rows []string
	for _, value := range []string{
		"..", ".", "../../x", "a/b", "a=b", "%2F", "100%", "a+b c ", "_x", "é世", "a\nb\x00", `\:*?"`,
		"__DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__", "null",
	} {
		rows = append(rows, "row|"+value)
	}
	mustOpenSink(t, out, conformance.Env(t), nil).write(rows...).commit(true)
	r, err := readAll(t, out, nil)
	must(t, err)
	equal(t, slices.Sorted(slices.Values(r.rows)), slices.Sorted(slices.Values(rows))...)
}

func TestWriterThatWakesInOpenLeavesItsSuccessorsDrafts(t *testing.T) {
	dir, env := t.TempDir(), conformance.Env(t)
	state := mustOpenSink(t, table(dir), env, nil).write("a").commit(false)
	replaced := env
	replaced.Owner = func(context.Context) error { return connectors.ErrTakenOver }
	_, err := openSink(t, table(dir), replaced, nil)
	wantError(t, err, "taken over")
	mustOpenSink(t, table(dir), env, state)
	equal(t, tree(t, dir), "a\n")
}
