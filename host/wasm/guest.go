package wasm

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/plan"
)

// instances lends out a module's instances, a batch at a time. An instance takes tens of megabytes, so there are no
// more of them than cores, however many workers there are.
type instances struct {
	// places has a value for each one that is lent.
	places chan struct{}
	mu     sync.Mutex
	free   []*instance
}

// borrow prefers the given instance, whose memory may still be in this core's cache. It returns nil if there is room
// for a new one. Either way the caller must give the place back.
func (all *instances) borrow(preferred *instance) *instance {
	all.places <- struct{}{}
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.free) == 0 {
		return nil
	}
	i := max(slices.Index(all.free, preferred), 0)
	in := all.free[i]
	all.free = slices.Delete(all.free, i, i+1)
	return in
}

func (all *instances) giveBack(in *instance) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if in != nil {
		all.free = append(all.free, in)
	}
	<-all.places
}

func (all *instances) close() (err error) {
	for _, in := range all.free {
		err = errors.Join(err, in.close())
	}
	all.free = nil
	return err
}

// guest is a worker's use of a module.
type guest struct {
	module *Module
	// instance is that of the current batch, or of the last.
	instance *instance
	// crowded says that the next batch could be split, and light that the last stayed far below the limits.
	crowded, light bool
}

func (m *Module) guestOf(w *plan.Worker) *guest {
	return plan.Local(w, m, func() *guest { return &guest{module: m} })
}

// batch runs one batch. The error is a *fault if the batch's rows are to blame.
func (g *guest) batch(run func(*instance)) (err error) {
	g.instance = g.module.instances.borrow(g.instance)
	defer func() { g.module.instances.giveBack(g.instance) }()
	if g.instance == nil {
		if g.instance, err = g.module.start(nil); err != nil {
			return fmt.Errorf("the module: %w", err)
		}
	}
	in, limits := g.instance, g.module.config.Limits
	work := limits.Work
	if g.crowded {
		// An endless loop has to use up the whole limit alone, so it need not do so here as well.
		work /= 8
	}
	f := in.guard(func() {
		// No record is charged for collecting the garbage of earlier ones.
		in.pointerSize, in.failure, in.starved, in.work = g.module.manifest.PointerSize, nil, false, max(limits.Work, defaultWork)
		in.call(in.reset)
		in.work, in.output = work, limits.Output
		in.countdown.Set(0)
		run(in)
	})
	g.light = in.work > work/4*3 && in.output > limits.Output/4*3
	if f == nil {
		in.used = true
		return nil
	}
	// Earlier batches may have filled the memory.
	f.doubtful = in.starved && in.used
	if in.broken || in.starved {
		g.instance = nil
		if err := in.close(); err != nil {
			return err
		}
	}
	return f
}
