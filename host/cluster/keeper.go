package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/kafka/wire"
	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan/options"
)

const (
	heartbeatInterval = 250 * time.Millisecond
	// openAttempts allows for a former owner that wakes just then, and removes a file that it too has dealt with.
	openAttempts = 3
	// groupPatience is how long a process that starts waits for the group's coordinator.
	groupPatience = time.Minute
)

// keeper keeps the process in its group, and its tasks in step with its share. Tasks run on through a rebalance, so
// one that stays is not disturbed.
type keeper struct {
	*Job
	share      share
	generation int32
	// mustJoin says that the share is out of date.
	mustJoin bool
	// done has the tasks that this process has seen finish; the group has been told of so many.
	done     map[taskID]bool
	told     int
	failures map[taskID]int
	isReady  bool
	changes  chan struct{}
}

func (j *Job) newKeeper() *keeper {
	if j.member == nil {
		// With the run as its protocol, the broker itself keeps out a process that has other state.
		j.member = j.stages[0].brokers.NewMember(j.group(), "run-"+j.config.Run)
	}
	return &keeper{Job: j, mustJoin: true, done: map[taskID]bool{}, failures: map[taskID]int{}, changes: make(chan struct{}, 1)}
}

func (j *Job) group() string { return "weir-cluster-" + j.config.Name }

func (k *keeper) run() error {
	err := k.keep()
	if k.running.Err() != nil {
		// A Stop has reached the tasks too.
		err = context.Cause(k.ctx)
	} else {
		k.abandonTasks(func(taskID) bool { return true })
	}
	k.working.Wait()
	for _, t := range k.snapshot() {
		if err == nil && t.opened() && !errors.Is(t.err, connectors.ErrTakenOver) {
			err = t.err
		}
	}
	if err == nil && k.share.Done {
		return k.finish()
	}
	return err
}

func (k *keeper) keep() error {
	for {
		// A task that was fenced starts again only after a later heartbeat has shown that it is still ours.
		if err := k.reap(); err != nil {
			return err
		}
		if err := k.persist(k.confirm); err != nil || k.share.Done {
			return err
		}
		if err := k.reconcile(); err != nil {
			return err
		}
		select {
		case <-time.After(heartbeatInterval):
		case <-k.changes:
		case <-k.running.Done():
			return context.Cause(k.running)
		}
	}
}

func (k *keeper) joinOnce() error { return k.persist(k.join) }

// persist waits out rebalances and outages.
func (k *keeper) persist(attempt func() error) error {
	policy, began := retry.Policy{Log: k.config.Log}, time.Now()
	if !k.isReady {
		policy.Timeout = groupPatience
	}
	session := k.stages[0].brokers.SessionTimeout()
	return policy.Do(k.running, "joining the group "+k.group(), func() error {
		switch err := attempt(); {
		case wire.Expelled(err):
			k.config.Log.Warn("the group has gone on without this process, which was silent for too long; joining again")
			k.abandonTasks(func(taskID) bool { return true })
			k.share, k.mustJoin = share{}, true
			return retry.Transient(err)
		case wire.Rebalancing(err):
			k.mustJoin = true
			return retry.Transient(err)
		case wire.OtherProtocol(err) && time.Since(began) < session+2*time.Second:
			// A process that was killed stays in the group until its session ends.
			return retry.Transient(errors.New("it has members of another run"))
		case wire.OtherProtocol(err) && k.config.Fresh:
			return fmt.Errorf("cluster %s is running, so it cannot start over; stop every process, start one with --fresh, and then the others without", k.config.Name)
		case wire.OtherProtocol(err):
			return fmt.Errorf("cluster %s is running with other state than that in %s; give all of its processes the same --state, at a place that they share, or give this job another --cluster",
				k.config.Name, k.outline.State)
		case errors.Is(err, kafkago.InvalidSessionTimeout):
			return fmt.Errorf("%w; set properties.session.timeout.ms, now %d, to a value that the brokers allow", err, session.Milliseconds())
		default:
			return err
		}
	})
}

// confirm returns nil when the share is known to be current.
func (k *keeper) confirm() error {
	allDone := !slices.ContainsFunc(k.share.Tasks, func(id taskID) bool { return !k.done[id] })
	if k.mustJoin = k.mustJoin || allDone && len(k.done) > k.told || !slices.Equal(k.sizes(), k.share.Sizes); k.mustJoin {
		return k.join()
	}
	return k.member.Heartbeat(k.running)
}

func (k *keeper) sizes() (sizes []int) {
	for _, s := range k.stages {
		sizes = append(sizes, s.size())
	}
	return sizes
}

func (k *keeper) join() error {
	own, err := json.Marshal(claim{Tasks: k.share.Tasks, Generation: k.generation, Finished: slices.Collect(maps.Keys(k.done)), Sizes: k.sizes()})
	if err != nil {
		return err
	}
	answer, err := k.member.Join(k.running, own, k.lead)
	if err != nil {
		return err
	}
	var given share
	if err := json.Unmarshal(answer, &given); err != nil {
		return fmt.Errorf("the group's leader gave an answer that this weir cannot read: %w", err)
	}
	for i, size := range given.Sizes {
		k.stages[i].growTo(size)
	}
	slices.SortFunc(given.Tasks, taskID.compare)
	if k.isReady && !given.Done && (given.Members != k.share.Members || !slices.Equal(given.Tasks, k.share.Tasks)) {
		k.config.Log.Info("the tasks were shared out anew", "processes", given.Members, "tasks", fmt.Sprint(given.Tasks))
	}
	k.share, k.generation, k.told, k.mustJoin = given, k.member.Generation(), len(k.done), false
	return nil
}

// lead runs in the one member that the broker picks.
func (k *keeper) lead(encoded map[string][]byte) (shares map[string][]byte, err error) {
	claims := map[string]claim{}
	for member, data := range encoded {
		var c claim
		if err := json.Unmarshal(data, &c); err != nil || len(c.Sizes) != len(k.stages) {
			return nil, fmt.Errorf("member %s of the group does not run this job", member)
		}
		claims[member] = c
	}
	shares = map[string][]byte{}
	for member, s := range assign(len(k.stages), claims) {
		if shares[member], err = json.Marshal(s); err != nil {
			return nil, err
		}
	}
	return shares, nil
}

// reap collects the tasks that have ended, and returns the error of one that has failed for good.
func (k *keeper) reap() error {
	for id, t := range k.snapshot() {
		if !closed(t.ended) || k.running.Err() != nil {
			continue
		}
		k.locked(func() { delete(k.tasks, id) })
		if t.opened() {
			delete(k.failures, id)
		}
		switch {
		case t.err == nil:
			k.done[id] = true
		case errors.Is(t.err, connectors.ErrTakenOver):
			k.config.Log.Info("another process has claimed a task", "task", id)
		case !t.opened() && k.isReady && retry.IsTransient(t.err):
			k.config.Log.Warn("cannot open a task; retrying", "task", id, "cause", t.err)
		case !t.opened() && k.failures[id]+1 < openAttempts:
			k.failures[id]++
		default:
			return t.err
		}
	}
	return nil
}

func (k *keeper) reconcile() error {
	k.abandonTasks(func(id taskID) bool { return !slices.Contains(k.share.Tasks, id) })
	tasks, allOpen := k.snapshot(), true
	for _, id := range k.share.Tasks {
		if tasks[id] == nil && !k.done[id] {
			tasks[id] = k.startTask(id, k.workersFor(id.Stage), k.changes)
		}
		allOpen = allOpen && (k.done[id] || tasks[id].opened())
	}
	if allOpen && !k.isReady {
		k.isReady = true
		close(k.ready)
	}
	var state int64
	for _, s := range k.taskStatuses() {
		state += s.StateBytes
	}
	if state > k.config.MaxState {
		return fmt.Errorf("the state of this process's tasks has grown to %s, past --max-state %s; their last checkpoints are whole. Raise the limit, or start more processes",
			options.FormatSize(state), options.FormatSize(k.config.MaxState))
	}
	return nil
}

// workersFor lets each stage fill the process's cores, since any one may be the slowest.
func (k *keeper) workersFor(stage int) int {
	tasks := 0
	for _, id := range k.share.Tasks {
		if id.Stage == stage {
			tasks++
		}
	}
	return (k.config.Parallelism + tasks - 1) / tasks
}

// abandonTasks takes no last checkpoint, since the next owner is already claiming the one before.
func (k *keeper) abandonTasks(lost func(taskID) bool) {
	for id, t := range k.snapshot() {
		if lost(id) {
			t.abandon()
			k.locked(func() { delete(k.tasks, id) })
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
