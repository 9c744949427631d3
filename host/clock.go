package host

import (
	"sync"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/record"
)

// clock derives the watermark from each partition's own. It is the least over the live partitions that are not idle,
// and never falls. A chunk holds the lock, and its turn, while it moves the clock.
type clock struct {
	idleTimeout int64
	// follow lets the watermark follow processing time while every partition is idle.
	follow bool
	// vouching lets time go past an idle partition only as far as that has been cleared.
	vouching bool

	mu         sync.Mutex
	watermark  int64
	partitions map[string]*partition
	live       []connectors.Partition
	// newest is the greatest time seen, and disorder the most by which a row was behind its partition's.
	newest, disorder int64
}

type partition struct {
	watermark, newest int64
	// heard is the processing time of its last record, or of when it was first seen.
	heard int64
	// pledge is the greatest watermark when it was last vouched for, and cleared the pledge before that.
	pledge, cleared int64
}

func newClock(idleTimeout int64, source connectors.SourceInfo) *clock {
	return &clock{
		idleTimeout: idleTimeout, follow: source.FollowClock, vouching: source.Vouches,
		watermark: record.StartOfTime, newest: record.StartOfTime, partitions: map[string]*partition{},
	}
}

func (c *clock) partition(name string, now int64) *partition {
	p := c.partitions[name]
	if p == nil {
		p = &partition{watermark: record.StartOfTime, newest: record.StartOfTime, pledge: record.StartOfTime, cleared: record.StartOfTime}
		c.partitions[name] = p
	}
	if p.heard == 0 {
		p.heard = now
	}
	return p
}

// limit returns how far the partitions other than except let time go, and whether any of them is not idle.
func (c *clock) limit(except *partition, now int64) (least int64, held bool) {
	least = record.EndOfTime
	for _, l := range c.live {
		switch p := c.partition(l.Name, now); {
		case p == except:
		case !l.CaughtUp || now-p.heard < c.idleTimeout:
			least, held = min(least, p.watermark), true
		case c.vouching:
			least = min(least, max(p.watermark, p.cleared))
		}
	}
	return least, held
}

// hold turns a partition's own marks into the watermark after each record: no further than the other partitions
// allow, and never lower than before. It returns the last.
func hold(marks []int64, watermark, limit int64) int64 {
	for i, mark := range marks {
		watermark = max(watermark, min(mark, limit))
		marks[i] = watermark
	}
	return watermark
}

// adopt sets the watermark after each record from the marks that a partition has brought with it.
func (c *clock) adopt(after, marks []int64, own *partition, now int64) {
	limit, _ := c.limit(own, now)
	reached, watermark := own.watermark, c.watermark
	for i, mark := range marks {
		reached = max(reached, mark)
		watermark = max(watermark, min(reached, limit))
		after[i] = watermark
	}
	own.watermark, c.watermark, c.newest = reached, watermark, max(c.newest, reached)
}

// endChunk applies what a chunk says about the partitions, and returns the watermark after it.
func (c *clock) endChunk(t *task) (watermark int64, idle bool) {
	if t.Live != nil {
		c.live = t.Live
	}
	if t.Vouched {
		p := c.partition(t.Partition, t.now)
		p.cleared = p.pledge
		p.pledge, _ = c.furthest()
	}
	least, held := c.limit(nil, t.now)
	if c.live == nil {
		// A tick has come before the source's first chunk, which says which partitions there are.
		least, held = record.StartOfTime, true
	} else if !held {
		// Nothing holds time back, so it goes as far as any partition has seen, as in Flink.
		greatest, heard := c.furthest()
		if least = min(least, greatest); c.follow && greatest != record.StartOfTime {
			least = greatest + t.now - heard
		}
	}
	for _, p := range t.Progress {
		if p.Forget {
			delete(c.partitions, p.Partition)
		}
	}
	if c.watermark = max(c.watermark, least); t.end {
		c.watermark = record.EndOfTime
	}
	return c.watermark, !held
}

// furthest returns the greatest watermark of any partition, and when any was last heard.
func (c *clock) furthest() (watermark, heard int64) {
	watermark = record.StartOfTime
	for _, p := range c.partitions {
		watermark, heard = max(watermark, p.watermark), max(heard, p.heard)
	}
	return watermark, heard
}

func (c *clock) partitionWatermark(name string) int64 {
	if c == nil {
		return record.StartOfTime
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.partitions[name]; p != nil {
		return p.watermark
	}
	return record.StartOfTime
}

func (c *clock) save() (watermark int64, partitions map[string]int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	partitions = map[string]int64{}
	for name, p := range c.partitions {
		if p.watermark != record.StartOfTime {
			partitions[name] = p.watermark
		}
	}
	return c.watermark, partitions
}

func (c *clock) restore(watermark int64, partitions map[string]int64) {
	c.watermark = watermark
	for name, watermark := range partitions {
		c.partition(name, 0).watermark = watermark
	}
}
