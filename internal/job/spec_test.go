package job

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan"
)

// load plans a job whose tables are in script. It connects to nothing.
func load(t *testing.T, spec Spec, script string) *Loaded {
	t.Helper()
	spec.Tables, spec.Stdin, spec.Connectors = "-", strings.NewReader(script), []connectors.Connector{filesystem.Connector}
	loaded, err := spec.Load(t.Context())
	weirtest.Must(t, err)
	t.Cleanup(func() { loaded.Close() })
	return loaded
}

func TestAModulesTablesKeepTheirTimes(t *testing.T) {
	spec := Spec{Module: weirtest.Module(t, "udfs/clicks"), From: "clicks", Lookups: []string{"pages=pages"}, To: []string{"a.jsonl", "bots=b.jsonl"}}
	spec.Wasm.CacheDir = wasm.DefaultCacheDir()
	job := load(t, spec, `SET 'table.exec.state.ttl' = '1 h';
		CREATE TABLE clicks (at TIMESTAMP PRIMARY KEY NOT ENFORCED, page_id INT, agent STRING)
		WITH ('connector' = 'filesystem', 'path' = 'clicks', 'format' = 'debezium-json');
		CREATE TABLE pages (id INT, section STRING) WITH ('connector' = 'filesystem', 'path' = 'pages', 'format' = 'csv', 'lookup.cache.ttl' = '7 s')`).Plan
	if ttl, refresh := job.Sources[0].Op.(*plan.Source).Table.ChangeTTL, job.Lookups["pages"].Refresh; ttl != time.Hour || refresh != 7*time.Second {
		t.Errorf("the changelog remembers for %v, and the lookup table is read every %v", ttl, refresh)
	}
}

func TestSettingsOfS3ReachEveryPathThere(t *testing.T) {
	loaded := load(t, Spec{From: "own", To: []string{"s3://b/out/", "local.txt"}, DeadLetters: "s3a://b/dead/", State: "s3://b/state?s3.region=eu"},
		`SET 's3.endpoint' = 'http://127.0.0.1:1'; SET 's3.secret-key' = 'set';
		CREATE TABLE own (a STRING) WITH ('connector' = 'filesystem', 'path' = 's3://b/in', 'format' = 'raw', 's3.secret.key' = 'own')`)
	got := map[string]string{}
	note := func(path string, options map[string]string) {
		got[path] = options["s3.endpoint"] + " " + options["s3.secret-key"] + " " + options["s3.region"]
	}
	note(loaded.State, loaded.StateOptions)
	for table := range (&loader{Loaded: *loaded}).tables() {
		note(table.Options["path"], table.Options)
	}
	want := map[string]string{
		"s3://b/in": "http://127.0.0.1:1  ", "s3://b/out/": "http://127.0.0.1:1 set ", "s3a://b/dead/": "http://127.0.0.1:1 set ",
		"s3://b/state": "http://127.0.0.1:1 set eu", "local.txt": "  ",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
