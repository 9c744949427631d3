package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// task is one attempt to run a task in this process.
type task struct {
	id      taskID
	job     atomic.Pointer[host.Job]
	abandon context.CancelFunc
	// ended closes when err is the outcome. Unless the process is stopping, nil means that the task has finished.
	ended chan struct{}
	err   error
	// retired says that the job's counts are in Job.retired. It is under the Job's lock.
	retired bool
}

func (t *task) opened() bool { return t.job.Load() != nil }

func (j *Job) snapshot() (tasks map[taskID]*task) {
	j.locked(func() { tasks = maps.Clone(j.tasks) })
	return tasks
}

// startTask signals changes when the task has opened, and when it has finished.
func (j *Job) startTask(id taskID, workers int, changes chan<- struct{}) *task {
	t := &task{id: id, ended: make(chan struct{})}
	var ctx context.Context
	ctx, t.abandon = context.WithCancel(j.ctx)
	signal := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	j.locked(func() { j.tasks[id] = t })
	j.working.Go(func() {
		defer t.abandon()
		job, err := j.openTask(ctx, id, workers)
		if err == nil {
			t.job.Store(job)
			signal()
			err = errors.Join(j.runTask(ctx, job), job.Close())
			j.retire(t)
		}
		if err != nil {
			t.err = fmt.Errorf("task %v: %w", id, err)
		}
		if close(t.ended); err == nil {
			signal()
		}
	})
	return t
}

func (j *Job) openTask(ctx context.Context, id taskID, workers int) (*host.Job, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(j.running, cancel)()
	s := j.stages[id.Stage]
	source, err := j.sourceOf(ctx, s, id.Index)
	if err != nil {
		return nil, err
	}
	config := j.config
	config.Task, config.State, config.Fresh, config.Parallelism = id.String(), j.below(config.Run+"/"+id.String()), false, workers
	config.Log = config.Log.With("task", config.Task)
	config.Connectors = append(slices.Clip(config.Connectors), connectors.Connector{
		Name:      taskConnector,
		NewSource: func(*plan.Table, options.Set) (connectors.Source, error) { return source, nil },
		NewSink: func(table *plan.Table, _ options.Set) (connectors.Sink, error) {
			return s.outlets[table.Name].Sink(source, id.Index, s.size), nil
		},
	})
	return host.Open(ctx, s.taskPlan(j.plan), config)
}

func (j *Job) runTask(ctx context.Context, job *host.Job) error {
	select {
	case <-j.begun:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer context.AfterFunc(j.running, job.Stop)()
	return job.Run(ctx)
}

func (j *Job) sourceOf(ctx context.Context, s *stage, index int) (connectors.Quiet, error) {
	// A run that was replaced has lost its checkpoints, so its task would start from the beginning and write all again.
	c, err := j.charter.refresh(ctx)
	if err != nil {
		return nil, err
	}
	if !s.isFirst() {
		return s.route.Source(index, s.parent.size(), s.input), nil
	}
	if index >= len(c.Inputs[s.index]) {
		return nil, fmt.Errorf("the state in %s lacks the task's partition, which another process has added; was it restored from a copy?", j.outline.State)
	}
	start := c.Inputs[s.index][index]
	return &partitionSource{s.brokers.Source(start.Partition), j.config.Name, start}, nil
}

// partitionSource reads one partition of the job's input, from where the charter says.
type partitionSource struct {
	connectors.Quiet
	job   string
	start connectors.Position
}

func (p *partitionSource) Info() connectors.SourceInfo {
	info := p.Quiet.Info()
	info.Identity = "Kafka partition " + p.start.Partition
	return info
}

func (p *partitionSource) Open(ctx context.Context, env connectors.Env, resume []connectors.Position) ([]connectors.Position, error) {
	if resume == nil {
		// To a source that resumes, a partition with no position is a new one, which it reads from the earliest.
		if resume = []connectors.Position{}; p.start.Offset != fromEarliest {
			resume = append(resume, p.start)
		}
	}
	// The offsets that it shows to the source's group are the whole job's.
	env.Job = p.job
	return p.Quiet.Open(ctx, env, resume)
}
