//go:build e2e

package mysql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// with is the end of a CREATE TABLE.
func (d *database) with(table string, more ...string) string {
	text := " WITH ('connector' = 'jdbc'"
	for name, value := range d.options(table, more...) {
		text += fmt.Sprintf(", '%s' = '%s'", name, value)
	}
	return text + ");\n"
}

// save makes a file appear whole.
func save(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	weirtest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	weirtest.Must(t, os.WriteFile(filepath.Join(dir, ".draft"), []byte(text), 0o644))
	weirtest.Must(t, os.Rename(filepath.Join(dir, ".draft"), path))
}

func load(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	weirtest.Must(t, err)
	return string(text)
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestModuleFromAndToURLs(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		dir := t.TempDir()
		d.exec("CREATE TABLE book (line TEXT)")
		d.exec("INSERT INTO book VALUES ('to be or'), ('not to be')")
		args := []string{"run", weirtest.Module(t, "udfs/wordcount"), "--from", d.url("book"), "--window", "none", "--to", d.url("counts")}
		refused := weirtest.Start(t, dir, args...)
		if status := refused.Wait(); status != 2 || !strings.Contains(refused.Stderr(), "CREATE TABLE `counts` (`word` LONGTEXT") || strings.Contains(refused.Stderr(), d.secret) {
			t.Errorf("without the table: status %d, %s", status, refused.Stderr())
		}
		d.exec("CREATE TABLE counts (word VARCHAR(9) PRIMARY KEY, count INT)")
		weirtest.Run(t, dir, args...)
		weirtest.Same(t, lines(weirtest.Run(t, dir, "run", "--from", d.url("counts"))),
			`{"word":"be","count":2}`, `{"word":"not","count":1}`, `{"word":"or","count":1}`, `{"word":"to","count":2}`)
	})
}

func TestLookups(t *testing.T) {
	d, dir := newDatabase(t, "mysql"), t.TempDir()
	d.exec("CREATE TABLE pages (id INT PRIMARY KEY, title TEXT, section TEXT)")
	d.exec("INSERT INTO pages VALUES (1, 'Home', 'news')")
	save(t, dir, "clicks.csv", "at,page_id,agent\n2024-01-01 00:00:01,1,firefox\n")
	out := weirtest.Run(t, dir, "run", weirtest.Module(t, "udfs/clicks"), "--from", "clicks.csv", "--lookup", "pages="+d.url("pages"), "--to", "print", "--to", "bots=blackhole")
	weirtest.Same(t, lines(out), "(news,1)")

	save(t, dir, "job.sql", `CREATE TABLE clicks (page INT, seen AS PROCTIME()) WITH ('connector' = 'stdin', 'format' = 'csv');
		CREATE TABLE pages (id INT, section STRING)`+d.with("pages", "lookup.cache", "PARTIAL", "lookup.partial-cache.expire-after-write", "50ms")+
		"SELECT page, section FROM clicks LEFT JOIN pages FOR SYSTEM_TIME AS OF clicks.seen ON page = id;")
	job := weirtest.Start(t, dir, "sql", "job.sql")
	fmt.Fprint(job.Stdin, "1\n2\n")
	job.AwaitText("+I[1, news]\n+I[2, null]")
	d.exec("INSERT INTO pages VALUES (2, 'Scores', 'sport')")
	job.Await("the refresh", func() bool {
		fmt.Fprintln(job.Stdin, 2)
		return strings.Contains(job.Stdout(), "+I[2, sport]")
	})
}

// UPDATE t SET id = id + 1, with the rows changed from the lowest id up and from the highest down.
func TestShiftedKeysKeepEveryRow(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
		for _, order := range [][]int{{1, 2, 3}, {3, 2, 1}} {
			d.exec("DELETE FROM t")
			var inserts, updates string
			for _, id := range order {
				inserts += fmt.Sprintf(`{"database":"d","table":"t","type":"insert","data":{"id":%d,"v":%[1]d}}`+"\n", id)
				updates += fmt.Sprintf(`{"database":"d","table":"t","type":"update","data":{"id":%d,"v":%d},"old":{"id":%[2]d}}`+"\n", id+1, id)
			}
			dir := t.TempDir()
			save(t, dir, "changes", inserts+updates)
			save(t, dir, "job.sql", `CREATE TABLE changes (id INT, v INT) WITH ('connector' = 'filesystem', 'path' = 'changes', 'format' = 'maxwell-json');
				CREATE TABLE t (id INT, v INT, PRIMARY KEY (id) NOT ENFORCED)`+d.with("t")+"INSERT INTO t SELECT * FROM changes;")
			weirtest.Run(t, dir, "sql", "job.sql")
			d.expect("SELECT * FROM t", "2|1", "3|2", "4|3")
		}
	})
}

func TestDeadLettersGetPastASpooledRow(t *testing.T) {
	d, dir := newDatabase(t, "mysql"), t.TempDir()
	d.exec("CREATE TABLE t (id INT CHECK (id <> 2))")
	save(t, dir, "ids.csv", "1\n2\n3\n")
	save(t, dir, "job.sql", `CREATE TABLE ids (id INT) WITH ('connector' = 'filesystem', 'path' = 'ids.csv', 'format' = 'csv');
		CREATE TABLE t (id INT)`+d.with("t")+"INSERT INTO t SELECT * FROM ids;")
	for range 2 {
		job := weirtest.Start(t, dir, "sql", "job.sql", "--state", "state")
		if job.Wait() == 0 || !strings.Contains(job.Stderr(), "refused the row") || !strings.Contains(job.Stderr(), "--dead-letters") {
			t.Fatal(job.Stderr())
		}
	}
	weirtest.Run(t, dir, "sql", "job.sql", "--state", "state", "--dead-letters", "dead.jsonl")
	d.expect("SELECT * FROM t", "1", "3")
	if letters := lines(load(t, dir, "dead.jsonl")); len(letters) != 1 || !strings.Contains(letters[0], `{\"id\":2}`) {
		t.Errorf("got the dead letters %q", letters)
	}
	weirtest.Must(t, filepath.WalkDir(filepath.Join(dir, "state"), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(load(t, path), d.secret) {
			t.Errorf("%s has the password", path)
		}
		return err
	}))
}

// TestExample runs the commands of the example's README, with a topic and a database of its own.
func TestExample(t *testing.T) {
	d, dir, broker := newDatabase(t, "mysql"), t.TempDir(), servicetest.Env(t, "WEIR_KAFKA")
	client, err := kgo.NewClient(kgo.SeedBrokers(broker))
	weirtest.Must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, d.name)
	weirtest.Must(t, err)
	t.Setenv("MYSQL_USER", "weir")
	t.Setenv("MYSQL_PASSWORD", d.secret)
	here := strings.NewReplacer("localhost:9092", broker, "localhost:3306/weir", d.host+"/"+d.name, "shop-changes", d.name)
	file := func(name string) string { return here.Replace(load(t, weirtest.Root(t), "examples", "mysql", name)) }
	d.exec(file("schema.sql"))
	for _, name := range []string{"totals.sql", "changes.jsonl"} {
		save(t, dir, "examples/mysql/"+name, file(name))
	}
	var commands [][]string
	var table []string
	for _, line := range lines(file("README.md")) {
		if command, found := strings.CutPrefix(line, "bin/weir "); found {
			commands = append(commands, strings.Fields(command))
		} else if strings.HasPrefix(line, "| ") {
			table = append(table, strings.Trim(strings.ReplaceAll(line, " ", ""), "|"))
		}
	}
	weirtest.Run(t, dir, commands[0]...)
	job := weirtest.Start(t, dir, commands[1]...)
	job.Await("the README's table", func() bool { return slices.Equal(d.rows("SELECT * FROM customer_totals"), table[1:]) })
	job.Signal(syscall.SIGINT)
	job.Succeed()
	d.expect("SELECT * FROM customer_totals", table[1:]...)
}
