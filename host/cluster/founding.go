package cluster

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/operators"
)

// fewestPartitions leaves a job with a small input room to grow, and divides evenly among two or three machines.
const fewestPartitions = 6

// found writes a new charter in place of old, which may be nil. If another process is first, its charter holds.
func (j *Job) found(old *charter, partitions int) error {
	c := &charter{Version: charterVersion, Name: j.config.Name, Run: j.config.Run, Shape: j.shape(), Inputs: map[int][]connectors.Position{}}
	for _, s := range j.stages {
		if !s.isFirst() {
			c.Topics = append(c.Topics, fmt.Sprintf("weir-%s-%s-shuffle-%d", c.Name, c.Run, s.index))
			c.States = append(c.States, operators.Describe(s.route.To, s.route.Schema))
			continue
		}
		start, err := j.startOf(s)
		if err != nil {
			// The offsets that the source objects to may be those of a process that has just founded the job.
			if stored, _ := j.charter.load(j.ctx, false); old == nil && stored != nil {
				return nil
			}
			return s.root.Explain(err)
		}
		c.Inputs[s.index], c.Partitions = start, max(c.Partitions, len(start))
	}
	c.Partitions = cmp.Or(partitions, min(max(c.Partitions, fewestPartitions), operators.KeyGroups))
	if j.config.Check {
		j.charter.latest.Store(c)
		return nil
	}
	if old != nil {
		// The group admits a new run only once every process of the old one has left.
		if err := j.newKeeper().joinOnce(); err != nil {
			return err
		}
	}
	err := j.charter.write(j.ctx, c, j.charter.version)
	switch {
	case errors.Is(err, storage.ErrChanged) && old == nil:
		_, err = j.charter.load(j.ctx, false)
	case err == nil && old != nil && old.Run != "":
		j.clearAway(old)
	}
	return err
}

// startOf fixes where a source starts, and ends if it does, for all of its partitions at once.
func (j *Job) startOf(s *stage) ([]connectors.Position, error) {
	defer s.source.Close()
	return s.source.Open(j.ctx, connectors.Env{
		Job: j.config.Name, Step: s.root.Name, Run: j.config.Run, Durable: true, Check: true, Log: j.config.Log,
		Stateful: len(s.outlets) > 0, Fresh: j.config.Fresh,
	}, nil)
}

func (j *Job) shape() (lines []string) {
	for _, s := range j.stages {
		lines = append(lines, s.shape...)
	}
	return lines
}

// adopt refuses a charter that is not this job's, and otherwise sizes the stages by it.
func (j *Job) adopt(partitions int) error {
	c := j.charter.current()
	if err := cmp.Or(differs(c, j.config.Name, j.shape(), partitions), j.size(c)); err != nil {
		return fmt.Errorf("the state in %s is not this job's: %w; run the job as it was, use another --cluster and --state, or start over with --fresh",
			j.outline.State, err)
	}
	j.config.Run = c.Run
	return nil
}

func (j *Job) size(c *charter) error {
	shuffles := 0
	for _, s := range j.stages {
		if s.isFirst() {
			s.growTo(len(c.Inputs[s.index]))
			continue
		}
		if shuffles >= min(len(c.Topics), len(c.States)) || c.Partitions < 1 {
			return errors.New("it lacks a shuffle")
		}
		state := operators.Describe(s.route.To, s.route.Schema)
		if err := operators.Compatible(c.States[shuffles], state); err != nil {
			return fmt.Errorf("stage %d: %w", s.index, err)
		}
		if s.route.Topic, s.route.Partitions = c.Topics[shuffles], c.Partitions; len(state.Key) == 0 {
			s.route.Partitions = 1
		}
		s.route.BellGroup = "weir-" + c.Name + "/bell"
		s.growTo(s.route.Partitions)
		shuffles++
	}
	return nil
}

func differs(c *charter, name string, shape []string, partitions int) error {
	for i, was := range c.Shape {
		if i >= len(shape) {
			return fmt.Errorf("it %s, and this job does not", was)
		} else if shape[i] != was {
			return fmt.Errorf("it %s, and this job %s", was, shape[i])
		}
	}
	switch {
	case len(shape) > len(c.Shape):
		return fmt.Errorf("this job also %s", shape[len(c.Shape)])
	case c.Name != name:
		return fmt.Errorf("its cluster is %s, not %s", c.Name, name)
	case cmp.Or(partitions, c.Partitions) != c.Partitions:
		return fmt.Errorf("its keys are spread over %d shuffle partitions, not %d, and that number is fixed", c.Partitions, partitions)
	}
	return nil
}

func (j *Job) prepareTopics() error {
	c := j.charter.current()
	if c.Finished || j.config.Check && !c.Ready {
		return nil
	}
	for _, s := range j.stages {
		if s.isFirst() {
			continue
		}
		if !c.Ready {
			if err := s.route.Create(j.ctx); err != nil {
				return err
			}
		}
		if err := s.route.Verify(j.ctx); err != nil {
			return err
		}
	}
	if c.Ready {
		return nil
	}
	_, err := j.charter.update(j.ctx, func(c *charter) bool {
		changed := !c.Ready
		c.Ready = true
		return changed
	})
	return err
}
