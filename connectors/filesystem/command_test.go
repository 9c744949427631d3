//go:build e2e

package filesystem_test

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/services/servicetest"
)

// remoteFolder returns the URL of an empty folder on a server, and puts the login into the environment.
func remoteFolder(t *testing.T, server string) string {
	for variable, key := range map[string]string{
		"AWS_ENDPOINT_URL_S3": "S3_ENDPOINT", "AWS_ACCESS_KEY_ID": "S3_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY": "S3_SECRET_KEY",
		"HADOOP_USER_NAME": "HDFS_USER",
	} {
		t.Setenv(variable, servicetest.Env(t, "WEIR_"+key))
	}
	return servicetest.Env(t, "WEIR_"+strings.ToUpper(server)) + "/" + rand.Text()
}

func linesOf(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func wantRefusal(t *testing.T, dir, cause string, args ...string) {
	t.Helper()
	job := weirtest.Start(t, dir, args...)
	if status := job.Wait(); status != 2 || !strings.Contains(job.Stderr(), cause) {
		t.Errorf("got the status %d, want 2 and %q:\n%s", status, cause, job.Stderr())
	}
}

func TestCommandWritesByURLAndReadsByDDL(t *testing.T) {
	for _, server := range []string{"hdfs", "s3"} {
		dir, folder := t.TempDir(), remoteFolder(t, server)
		file := folder + "/in/a b.csv.gz"
		put(t, dir+"/in.txt", "n,name\n1,Zoë\n2,\"a\nb\"\n")
		weirtest.Run(t, dir, "run", "--from", "in.txt", "--out-format", "text", "--to", file)
		put(t, dir+"/copy.sql", fmt.Sprintf(`
			CREATE TABLE a (name STRING, n INT) WITH ('connector' = 'filesystem', 'path' = '%s/in', 'format' = 'csv');
			CREATE TABLE b (name STRING, n INT) PARTITIONED BY (name) WITH ('connector' = 'filesystem', 'path' = '%[1]s/out', 'format' = 'json');
			INSERT INTO b SELECT name, n * 10 FROM a;`, folder))
		weirtest.Run(t, dir, "sql", "copy.sql")
		equal(t, linesOf(weirtest.Run(t, dir, "run", "--from", folder+"/out")), `{"n":10}`, `{"n":20}`)
		wantRefusal(t, dir, "already has results of another run", "sql", "copy.sql")
		wantRefusal(t, dir, "the job's own input", "run", "--from", folder+"/in", "--to", file)
	}
}

func TestKillsAndAServerCrashLoseAndDoubleNothing(t *testing.T) {
	const kills, perFile = 25, 2000
	for _, server := range []string{"hdfs", "s3"} {
		t.Run(server, func(t *testing.T) {
			dir, folder, random := t.TempDir(), remoteFolder(t, server), mathrand.New(mathrand.NewPCG(1, 2))
			store, err := storage.New(folder, options.New(nil))
			must(t, err)
			defer store.Close()
			var want []string
			feed := func() {
				lines := numbered(len(want), len(want)+perFile)
				must(t, storage.Patient(store, nil).Write(t.Context(), fmt.Sprintf("in/%08d", len(want)), storage.Bytes([]byte(text(lines)))))
				want = append(want, lines...)
			}
			// published returns the bytes in part files, or 0 if the server is not there.
			published := func() (size int64) {
				entries, _ := store.List(t.Context(), "out")
				for _, e := range entries {
					if strings.HasPrefix(e.Name, "out/part-") {
						size += e.Size
					}
				}
				return size
			}
			state := map[string]string{"hdfs": "state", "s3": folder + "/state"}[server]
			start := func() *weirtest.Process {
				return weirtest.Start(t, dir, "run", "--from", folder+"/in/?source.monitor-interval=20ms",
					"--to", folder+"/out/?sink.rolling-policy.file-size=500kb&sink.rolling-policy.rollover-interval=200ms",
					"--state", state, "--checkpoint-interval", "10ms", "--parallelism", strconv.Itoa(1+random.IntN(3)))
			}
			catchUp := func(job *weirtest.Process) {
				job.Await("all rows", func() bool {
					time.Sleep(20 * time.Millisecond)
					return published() >= int64(len(want)*len(want[0]+"\n"))
				})
			}
			for round := range kills {
				feed()
				job := start()
				if round%5 == 4 { // On a slow machine, too, some kills must meet a job that has committed.
					catchUp(job)
					feed()
				} else if round%5 > 0 {
					job.AwaitText("exactly once")
				}
				time.Sleep(time.Duration(random.IntN(250)) * time.Millisecond)
				if job.Kill(); job.Wait() != -1 {
					t.Fatalf("the job ended by itself:\n%s", job.Stderr())
				}
			}
			job := start()
			catchUp(job)
			feed()
			servicetest.Crash(t, server)
			servicetest.Start(t, server)
			feed()
			catchUp(job)
			job.Signal(syscall.SIGTERM)
			job.Succeed()
			equal(t, linesOf(weirtest.Run(t, dir, "run", "--from", folder+"/out")), want...)
		})
	}
}

func TestExample(t *testing.T) {
	dir := t.TempDir()
	here := strings.NewReplacer("hdfs://localhost:8020", remoteFolder(t, "hdfs"))
	paths, err := filepath.Glob(weirtest.Root(t) + "/examples/hdfs/*")
	must(t, err)
	for _, path := range paths {
		put(t, dir+"/examples/hdfs/"+filepath.Base(path), here.Replace(content(t, path)))
	}
	page, printed := linesOf(content(t, dir+"/examples/hdfs/README.md")), ""
	for _, line := range page {
		if command, found := strings.CutPrefix(line, "bin/weir "); found {
			printed += weirtest.Run(t, dir, strings.Fields(command)...)
		}
	}
	equal(t, linesOf(printed), slices.DeleteFunc(page, func(line string) bool { return !strings.HasPrefix(line, "+I") })...)
}
