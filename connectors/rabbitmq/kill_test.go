//go:build e2e

package rabbitmq_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/weirtest"
	"github.com/weirstream/weir/services/servicetest"
)

// linesIn returns the lines of the files whose paths match.
func (p *peer) linesIn(pattern string) (all []string) {
	paths, err := filepath.Glob(filepath.Join(p.dir, pattern))
	weirtest.Must(p.t, err)
	for _, path := range paths {
		data, _ := os.ReadFile(path) // A running job may have renamed it.
		all = append(all, strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })...)
	}
	return all
}

func (p *peer) parts(folder string) []string { return p.linesIn(folder + "/part-*") }

// awaitLine waits until a job has written a line to a folder, committed or not.
func (p *peer) awaitLine(job *weirtest.Process, folder, line string) {
	p.t.Helper()
	job.Await(line, func() bool {
		time.Sleep(20 * time.Millisecond)
		return slices.Contains(p.linesIn(folder+"/*"), line)
	})
}

func (p *peer) expectParts(folder string, want []string) {
	p.t.Helper()
	got := slices.Sorted(slices.Values(p.parts(folder)))
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		p.t.Errorf("%s has %d lines, of which %d differ; want %d", folder, len(got), len(slices.Compact(got)), len(want))
	}
}

// TestKills runs a writer and three readers, and kills each 50 times. Meanwhile the broker is killed once and shut
// down once. The writer is exactly once as far as a reader that goes by its IDs can tell.
func TestKills(t *testing.T) {
	const kills, perRound = 50, 200
	p := newPeer(t)
	exchange, classic, quorum, stream := p.name(), p.name(), p.name(), p.name()
	p.write("topology.properties", strings.NewReplacer("EXCHANGE", exchange, "CLASSIC", classic, "QUORUM", quorum, "STREAM", stream).Replace(`
exchange=EXCHANGE
exchange.type=fanout
queue=CLASSIC
queues.QUORUM.type=quorum
bindings.quorum.source=EXCHANGE
bindings.quorum.queue=QUORUM
queues.STREAM.type=stream
`))
	weirtest.Run(t, p.dir, "rabbitmq", "declare", p.url, "--config", "topology.properties")
	weirtest.Must(t, os.Mkdir(filepath.Join(p.dir, "in"), 0o700))
	commands := map[string][]string{
		"writer":  {"--from", "in/?source.monitor-interval=20ms", "--to", p.at("exchange=%s", exchange)},
		"classic": {"--from", p.at("queue=%s&source.unique-id=message-id&prefetch=100", classic), "--to", "classic/"},
		"quorum":  {"--from", p.at("queue=%s&source.unique-id=message-id", quorum), "--to", "quorum/"},
		"stream":  {"--from", p.at("queue=%s", stream), "--to", "stream/"},
	}
	jobs := map[string]*weirtest.Process{}
	startAll := func() {
		for name, args := range commands {
			jobs[name] = p.start(append([]string{"run", "--state", "state-" + name, "--checkpoint-interval", "30ms"}, args...)...)
		}
		for _, job := range jobs {
			job.AwaitText("state in")
		}
	}
	var all []string
	add := func(more []string) {
		p.write("next.txt", lines(more))
		weirtest.Must(t, os.Rename(filepath.Join(p.dir, "next.txt"), filepath.Join(p.dir, "in", "from-"+strings.Repeat("z", len(all)/perRound)+".txt")))
		p.publish(stream, more...)
		all = append(all, more...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range kills {
		startAll()
		add(numbers(len(all), len(all)+perRound))
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		if halt, ok := map[int]func(testing.TB, string){15: servicetest.Crash, 35: servicetest.Stop}[round]; ok {
			halt(t, "rabbitmq")
			servicetest.Start(t, "rabbitmq")
			add(numbers(len(all), len(all)+perRound))
			for _, reader := range []string{"classic", "quorum", "stream"} {
				p.awaitLine(jobs[reader], reader, all[len(all)-1])
				jobs[reader].AwaitText(map[int]string{15: "the connection was lost", 35: "reconnecting"}[round])
			}
		}
		for _, job := range jobs {
			job.Kill()
		}
	}
	startAll()
	add([]string{"last"})
	for _, reader := range []string{"classic", "quorum", "stream"} {
		p.awaitLine(jobs[reader], reader, "last")
		stop(jobs[reader])
		p.expectParts(reader, all)
	}
}
