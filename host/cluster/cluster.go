// Package cluster runs one job in several processes, with Kafka as the distributed engine.
//
// The plan is cut at each keyed step into stages, and a stage runs as one task for each partition of its input. A task
// is an ordinary host job. A consumer group shares the tasks out, but nothing depends on its being right: whoever opens
// a task claims its checkpoint by a conditional write and fences its sinks, so a former owner can commit nothing new.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// Config is what a cluster needs beside a host.Config.
type Config struct {
	// Name names the job, and so its group and topics.
	Name string
	// Partitions is the number of tasks of each keyed step. It is fixed when the job first starts, and defaults to the
	// number of input partitions, or six if that is more.
	Partitions int
}

// Job is this process's part of a job. Its methods are those of a host.Job.
type Job struct {
	config host.Config
	plan   *plan.Job
	stages []*stage
	// outline is the status of the whole plan, with nothing counted.
	outline host.Status
	charter *charterFile
	member  *wire.Member

	// ctx lasts until Close or a failure, and running until those or Stop.
	ctx, running context.Context
	cancel       context.CancelCauseFunc
	stop         context.CancelFunc
	// ready closes when the first tasks are open, begun when they may run, and ended when err is the outcome.
	ready, begun, ended chan struct{}
	err                 error
	// working counts the tasks' goroutines, and background the others.
	working, background sync.WaitGroup
	// finished says that the job had finished before this process began.
	finished bool

	mu             sync.Mutex
	tasks          map[taskID]*task
	retired        host.Status
	began, stopped time.Time
}

// Open checks a plan, joins the job's group, and opens this process's first tasks. It reads no record.
func Open(ctx context.Context, p *plan.Job, config host.Config, cluster Config) (*Job, error) {
	if err := checkConfig(config, cluster); err != nil {
		return nil, err
	}
	config.Name = cluster.Name
	j := &Job{
		config: config.WithDefaults(p), plan: p, tasks: map[taskID]*task{},
		ready: make(chan struct{}), begun: make(chan struct{}), ended: make(chan struct{}),
	}
	j.ctx, j.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	j.running, j.stop = context.WithCancel(j.ctx)
	defer context.AfterFunc(ctx, func() { j.cancel(context.Cause(ctx)) })()
	if err := j.open(cluster.Partitions); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

var clusterName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,59}$`)

// CheckName returns a name that can be a Config's.
func CheckName(name string) (string, error) {
	if !clusterName.MatchString(name) {
		return "", fmt.Errorf("the name %q goes into those of topics, so it must be 1 to 60 letters, digits, dots, dashes and underscores", name)
	}
	return name, nil
}

func checkConfig(config host.Config, cluster Config) error {
	switch {
	case cmp.Or(config.Name, cluster.Name) != cluster.Name:
		return errors.New("--cluster names the job; leave out --name")
	case config.State == "":
		return errors.New("a cluster needs --state at a place that every process reaches: an s3:// URL, or a shared folder")
	case config.Drain:
		return errors.New("--drain cannot be used with --cluster, where a process that stops hands its tasks to the others; to end a job, bound its input")
	case cluster.Partitions > operators.KeyGroups:
		return fmt.Errorf("--shuffle-partitions can be at most %d", operators.KeyGroups)
	}
	return nil
}

func (j *Job) open(partitions int) error {
	settings := options.New(j.config.StateOptions)
	files, err := storage.New(j.config.State, settings)
	if err = cmp.Or(err, settings.Done()); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	j.charter = &charterFile{files: files}
	stored, err := j.charter.load(j.ctx, j.config.Fresh)
	if err != nil {
		return err
	}
	j.config.Run, j.config.LateLetters = newRun(), j.lateLetters()
	if stored != nil && !j.config.Fresh {
		j.config.Run = stored.Run
	}
	if err := j.divide(); err != nil {
		return err
	}
	if stored == nil || j.config.Fresh {
		err = j.found(stored, partitions)
	} else {
		j.outline.Resumed = true
	}
	if err != nil {
		return err
	}
	if err := j.adopt(partitions); err != nil {
		return err
	}
	if err := j.unlessFinished(j.prepareTopics()); err != nil || j.config.Check {
		return err
	}
	if j.finished = j.charter.current().Finished; j.finished {
		j.deleteTopics()
		return nil
	}
	return j.start()
}

// divide resolves the plan and cuts it into stages.
func (j *Job) divide() error {
	whole, err := host.Resolve(j.ctx, j.plan, j.config)
	if err != nil {
		return err
	}
	if err := refuseEndpoints(j.plan, whole); err != nil {
		return err
	}
	j.stages, j.outline = cut(j.plan, whole), whole.Status
	j.outline.State = j.charter.files.Path("")
	j.retired = blank(j.outline)
	return nil
}

// lateLetters is a folder beside the state, since the default file would be on one machine.
func (j *Job) lateLetters() *plan.Table {
	table := &plan.Table{Options: map[string]string{
		"connector": filesystem.Connector.Name, "path": j.below("dead-letters/"), "format": "text",
		"sink.existing-parts": "append", "sink.rolling-policy.rollover-interval": "1m",
	}}
	maps.Copy(table.Options, j.config.StateOptions)
	return table
}

func (j *Job) below(name string) string { return strings.TrimSuffix(j.config.State, "/") + "/" + name }

// start joins the group, and returns when the tasks that it gives are open.
func (j *Job) start() error {
	for _, s := range j.stages {
		if s.isFirst() && s.brokers.Discovery() > 0 {
			// Partitions that came while the job was down must hold the watermark before anything moves it.
			if err := j.discover(s); err != nil {
				return err
			}
		}
	}
	j.charter.bePatient(j.config.Log)
	for _, s := range j.stages {
		if s.isFirst() && s.brokers.Discovery() > 0 {
			j.background.Go(func() { j.keepDiscovering(s) })
		}
	}
	j.background.Go(func() {
		defer close(j.ended)
		j.err = j.unlessFinished(j.newKeeper().run())
	})
	select {
	case <-j.ready:
		return nil
	case <-j.ended:
		j.finished = j.err == nil
		return j.err
	}
}

// Run works on whatever tasks the group gives this process, until all of the job's tasks have finished, one of this
// process's fails, or Stop is called. Cancelling ctx abandons them as a kill would.
func (j *Job) Run(ctx context.Context) error {
	if j.config.Check {
		return errors.New("a job that was opened for a check cannot be run")
	}
	if j.finished {
		return nil
	}
	defer context.AfterFunc(ctx, func() { j.cancel(context.Cause(ctx)) })()
	j.locked(func() { j.began = time.Now() })
	close(j.begun)
	<-j.ended
	j.locked(func() { j.stopped = time.Now() })
	return j.err
}

func (j *Job) locked(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

// Stop checkpoints this process's tasks, which the others take over at Close.
func (j *Job) Stop() { j.stop() }

// Close leaves the group.
func (j *Job) Close() error {
	j.cancel(errors.New("the job is closed"))
	j.background.Wait()
	if j.member != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		j.member.Leave(ctx)
	}
	for _, s := range j.stages {
		s.brokers.Close()
	}
	if j.charter == nil {
		return nil
	}
	return j.charter.files.Close()
}
