package operators

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// appointment is a key that has a timer due. Nothing that the timer brings about ranks before rank.
type appointment struct {
	rank Rank
	id   uint32
}

func compareRanks(a, b *Rank) int {
	if a.Before(*b) {
		return -1
	} else if *a != *b {
		return 1
	}
	return 0
}

func (p *process) timersOf(e []uint64, kind int) []int64 {
	if e[processTimers+kind] == 0 {
		return nil
	}
	return reinterpret[int64](p.heap.words(e[processTimers+kind]))
}

// fire calls the keys that have a timer due by the watermark or the clock. It takes them in the order of their
// results, so that these can be handed on as they come, however many there are.
func (p *process) fire(t *turn, watermark int64, ended bool) error {
	agenda := p.dueKeys(t, watermark)
	slices.SortFunc(agenda, func(a, b appointment) int { return cmp.Or(compareRanks(&a.rank, &b.rank), cmp.Compare(a.id, b.id)) })
	for piece := range slices.Chunk(agenda, keysPerCall) {
		// Waiting for twice as many as had to stay last time keeps the work linear.
		if len(p.causes) >= 2*p.held+keysPerCall {
			if err := p.emit(t, &piece[0].rank); err != nil {
				return err
			}
		}
		var room [keysPerCall]uint32
		for i, a := range piece {
			room[i] = a.id
		}
		ids := slices.DeleteFunc(room[:len(piece)], func(id uint32) bool { return !p.table.inUse(id) })
		if p.begin(ids) == 0 {
			continue
		}
		for slot := range p.slots.ids {
			p.work.Events = append(p.work.Events, plan.Event{Slot: int32(slot), Row: -1, Watermark: watermark, Ended: ended})
		}
		if err := p.call(t); err != nil {
			return err
		}
		p.deleteEmpty()
	}
	return nil
}

// dueKeys returns the keys that have a timer due. One may come twice.
func (p *process) dueKeys(t *turn, watermark int64) []appointment {
	p.agenda = p.agenda[:0]
	for kind, now := range [2]int64{watermark, p.work.Due} {
		for p.alarms[kind].due(now) {
			var room [passSize]uint32
			woken := p.alarms[kind].ring(room[:])
			p.table.prefetchBlocks(woken, nil, p.layout.lists[kind:kind+1])
			for _, id := range woken {
				if timers := p.timersOf(p.table.entry(id), kind); len(timers) > 0 && timers[0] <= now {
					p.agenda = append(p.agenda, appointment{p.byTimer(t, id, kind == 1, timers[0]).rank, id})
				} else if len(timers) > 0 {
					p.alarms[kind].set(id, timers[0])
				}
			}
		}
	}
	return p.agenda
}

// byTimer is the cause of what a key's timer brings about, unless the key has done something later.
func (p *process) byTimer(t *turn, id uint32, processing bool, at int64) cause {
	c := t.atStart(at)
	if p.work.Due == record.EndOfTime {
		c = t.byTime(record.EndOfTime)
	} else if !processing {
		c = t.byTime(at)
	}
	if processing {
		c.time = p.present(t, c.origin)
	}
	// An entry's first position would depend on whether a batch ended while the key held nothing.
	c.rank.Minor = int64(valueAt(p.table.entry(id)).stableHash())
	return c
}

func (p *process) loadTimers() {
	w := &p.work
	w.Timers = w.Timers[:0]
	for slot := 0; slot < len(p.slots.ids) && p.timers > 0; slot++ {
		e := p.table.entry(p.slots.ids[slot])
		for kind := range 2 {
			for _, at := range p.timersOf(e, kind) {
				w.Timers = append(w.Timers, plan.Timer{Slot: int32(slot), Processing: kind == 1, At: at})
			}
		}
	}
}

func (p *process) storeTimers(timers []plan.Timer) {
	for slot, id := range p.slots.ids {
		e := p.table.entry(id)
		for kind := range 2 {
			n := 0
			for n < len(timers) && timers[n].Slot == int32(slot) && timers[n].Processing == (kind == 1) {
				n++
			}
			if n == 0 && e[processTimers+kind] == 0 {
				continue
			}
			stored := p.timersOf(e, kind)
			if len(stored) != n {
				e[processTimers+kind] = p.heap.resize(e[processTimers+kind], n*wordSize)
				stored = p.timersOf(e, kind)
			}
			for i := range stored {
				stored[i] = timers[i].At
			}
			if n > 0 {
				p.alarms[kind].set(id, timers[0].At)
			}
			timers = timers[n:]
		}
	}
}

// rearm sets the alarms of the entries from first on, and counts their timers.
func (p *process) rearm(first uint32) (n int64) {
	for id := first; id < p.table.end; id++ {
		for kind := range 2 {
			e := p.table.entry(id)
			e[processAlarms+kind] = 0
			if timers := p.timersOf(e, kind); len(timers) > 0 {
				p.alarms[kind].set(id, timers[0])
				n += int64(len(timers))
			}
		}
	}
	return n
}
