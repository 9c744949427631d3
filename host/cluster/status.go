package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/host"
)

// Status sums up what this process has done for the job, in tasks that it has had or has. Those that it has are in Tasks.
func (j *Job) Status() host.Status {
	j.mu.Lock()
	defer j.mu.Unlock()
	total := blank(j.retired)
	total.Resumed, total.Finished, total.Tasks = j.outline.Resumed, j.finished, j.taskStatusesLocked()
	if total.Running = !j.began.IsZero() && j.stopped.IsZero(); total.Running {
		total.Elapsed = time.Since(j.began)
	} else {
		total.Elapsed = j.stopped.Sub(j.began)
	}
	for _, s := range total.Tasks {
		count(&total, s)
		total.StateBytes += s.StateBytes
	}
	return total
}

func (j *Job) taskStatuses() []host.Status {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.taskStatusesLocked()
}

func (j *Job) taskStatusesLocked() []host.Status {
	statuses := []host.Status{}
	for _, id := range slices.SortedFunc(maps.Keys(j.tasks), taskID.compare) {
		if t := j.tasks[id]; t.opened() && !t.retired {
			statuses = append(statuses, t.job.Load().Status())
		}
	}
	return statuses
}

func (j *Job) retire(t *task) {
	j.mu.Lock()
	defer j.mu.Unlock()
	count(&j.retired, t.job.Load().Status())
	t.retired = true
}

// blank returns a copy of s that can be counted into.
func blank(s host.Status) host.Status {
	s.Sources, s.Sinks, s.Steps = slices.Clone(s.Sources), slices.Clone(s.Sinks), slices.Clone(s.Steps)
	return s
}

// count adds a task's counts to those of the whole plan. A source that the plan lacks is a shuffle.
func count(total *host.Status, task host.Status) {
	total.Failed, total.Late = total.Failed+task.Failed, total.Late+task.Late
	total.DeadLetters.Rows += task.DeadLetters.Rows
	total.Checkpoints, total.CheckpointPause = total.Checkpoints+task.Checkpoints, total.CheckpointPause+task.CheckpointPause
	total.Restore += task.Restore
	for _, s := range task.Sources {
		if i := slices.IndexFunc(total.Sources, func(t host.SourceStatus) bool { return t.Step == s.Step }); i >= 0 {
			total.Sources[i].Records += s.Records
			total.Sources[i].Bytes += s.Bytes
		} else {
			total.Shuffled += s.Bytes
		}
	}
	for _, s := range task.Sinks {
		if i := slices.IndexFunc(total.Sinks, func(t host.SinkStatus) bool { return t.Step == s.Step }); i >= 0 {
			total.Sinks[i].Rows += s.Rows
		}
	}
	for _, s := range task.Steps {
		if i := slices.IndexFunc(total.Steps, func(t host.StepStatus) bool { return t.Name == s.Name }); i >= 0 {
			t := &total.Steps[i]
			t.RowsIn, t.RowsOut, t.Failed, t.Late = t.RowsIn+s.RowsIn, t.RowsOut+s.RowsOut, t.Failed+s.Failed, t.Late+s.Late
			t.Busy, t.Waiting = t.Busy+s.Busy, t.Waiting+s.Waiting
		}
	}
}
