package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/connectors/storage"
)

// finish records that every task has finished.
func (j *Job) finish() error {
	_, err := j.charter.update(j.ctx, func(c *charter) bool {
		changed := !c.Finished
		c.Finished = true
		return changed
	})
	if err == nil {
		j.deleteTopics()
	}
	return err
}

// unlessFinished drops the error of a process that was still at work when the others finished and deleted the topics.
func (j *Job) unlessFinished(err error) error {
	if err == nil || j.config.Check {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.ctx), time.Second)
	defer cancel()
	if c, _ := j.charter.refresh(ctx); c != nil && c.Finished {
		return nil
	}
	return err
}

func (j *Job) deleteTopics() {
	for _, s := range j.stages {
		if s.isFirst() {
			continue
		}
		if err := s.route.Delete(j.ctx); err != nil {
			j.config.Log.Warn("the job has finished, and has no more use for its shuffle topic", "cause", err)
		}
	}
}

// clearAway removes what a run that was replaced has left.
func (j *Job) clearAway(old *charter) {
	err := removeAll(j.ctx, j.charter.files, old.Run)
	for _, topic := range old.Topics {
		err = errors.Join(err, j.stages[0].brokers.DeleteTopic(j.ctx, topic))
	}
	if err != nil {
		j.config.Log.Warn("cannot remove the state and topics of the run before", "run", old.Run, "cause", err)
	}
}

func removeAll(ctx context.Context, files storage.Store, folder string) error {
	entries, err := files.List(ctx, folder)
	for _, e := range entries {
		if e.Folder {
			err = errors.Join(err, removeAll(ctx, files, e.Name))
		} else {
			err = errors.Join(err, files.Remove(ctx, e.Name))
		}
	}
	return errors.Join(err, files.Remove(ctx, folder))
}
