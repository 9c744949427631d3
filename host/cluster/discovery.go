package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/retry"
)

// discover adds a source's new partitions to the charter, and then to the stage. From then on every piece that this
// process sends announces them, as the first piece of their own tasks does.
func (j *Job) discover(s *stage) error {
	names, err := s.brokers.Partitions(j.running)
	if err != nil {
		return err
	}
	add := func(c *charter) (added bool) {
		known := map[string]bool{}
		for _, start := range c.Inputs[s.index] {
			known[start.Partition] = true
		}
		for _, name := range names {
			if !known[name] {
				c.Inputs[s.index], added = append(slices.Clip(c.Inputs[s.index]), connectors.Position{Partition: name, Offset: fromEarliest}), true
			}
		}
		return added
	}
	c := j.charter.current()
	if trial := (charter{Inputs: map[int][]connectors.Position{s.index: c.Inputs[s.index]}}); add(&trial) {
		if c, err = j.charter.update(j.running, add); err != nil {
			return err
		}
	}
	s.growTo(len(c.Inputs[s.index]))
	return nil
}

// discoveryInterval is short since the records of a partition that is found late may themselves be late.
const discoveryInterval = 10 * time.Second

func (j *Job) keepDiscovering(s *stage) {
	for retry.Sleep(j.running, min(s.brokers.Discovery(), discoveryInterval)) == nil {
		if err := j.discover(s); err != nil && !retry.IsTransient(err) && j.running.Err() == nil {
			j.cancel(fmt.Errorf("look for new partitions: %w", err))
		}
	}
}
