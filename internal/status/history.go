package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/host"
)

const (
	sampleInterval = time.Second
	keptSamples    = 300
	// A step's rates are those of the last few samples, which is steady enough to read and still live.
	rateSamples = 5
)

// history is the last minutes of the job.
type history struct {
	mu     sync.Mutex
	points []point
	recent []sample
}

type sample struct {
	at    time.Time
	tasks []host.Status
}

// point is the whole process at one moment: rates per second, the lag in its sources' unit, and the delay in seconds.
type point struct{ in, out, lag, delay, state float64 }

func (h *history) follow(ctx context.Context, tasks func() []host.Status) {
	for ticks := time.Tick(sampleInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			h.add(sample{time.Now(), tasks()})
		}
	}
}

func (h *history) add(now sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var before sample
	if n := len(h.recent); n > 0 {
		before = h.recent[n-1]
	}
	var p point
	for _, s := range now.tasks {
		was, seconds := before.baseline(s)
		p.in += rate(s.RecordsIn(), was.RecordsIn(), seconds)
		p.out += rate(s.RowsOut(), was.RowsOut(), seconds)
		p.state += float64(s.StateBytes)
		for _, source := range s.Sources {
			p.lag += float64(source.Backlog)
		}
		for _, step := range s.Steps {
			if watermark, ok := step.Watermark(); ok {
				p.delay = max(p.delay, now.at.Sub(watermark).Seconds())
			}
		}
	}
	h.points = append(h.points[max(0, len(h.points)+1-keptSamples):], p)
	h.recent = append(h.recent[max(0, len(h.recent)+1-rateSamples):], now)
}

// read returns the points, and the sample to take rates against.
func (h *history) read() (points []point, before sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.recent) > 1 {
		before = h.recent[0]
	}
	return slices.Clone(h.points), before
}

// baseline returns what a task's counts were in this sample, and how long ago. A task that is newer started from zero.
func (s sample) baseline(now host.Status) (was host.Status, seconds float64) {
	i := slices.IndexFunc(s.tasks, func(t host.Status) bool { return t.Task == now.Task && t.Elapsed < now.Elapsed })
	if i >= 0 {
		was = s.tasks[i]
	}
	return was, (now.Elapsed - was.Elapsed).Seconds()
}

// rate is zero where a count has started again, as a step's does at a swap.
func rate[N ~int64](now, was N, seconds float64) float64 {
	return float64(max(now-was, 0)) / max(seconds, 1e-3)
}
