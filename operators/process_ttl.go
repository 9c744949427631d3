package operators

import (
	"math"

	"github.com/weirstream/weir/plan"
)

// forget drops a key's state and list, and leaves its timers.
func (p *process) forget(id uint32) {
	e := p.table.entry(id)
	p.table.release(p.heap, e, processList)
	clear(e[processList:p.layout.expiry])
	setStarted(e, false)
	*p.expiry.touched(id) = 0
	p.touched = append(p.touched, id)
}

// agenda is what a key has left to do in a batch.
type agenda struct {
	id uint32
	// next is the index in the part of its next row, or -1.
	next int32
	// time is that of its current event.
	time  int64
	floor cause
}

// takeSingly is for a time to live in event time, under which state can expire between any two of a key's rows or
// timers. It makes rounds of calls, each with one event for every key that has one left.
func (p *process) takeSingly(t *turn, ids []uint32) error {
	rows := len(ids)
	ids = p.dueKeys(t, ids, math.MaxInt)
	p.begin(ids)
	active := make([]agenda, len(p.slots.ids))
	for slot, id := range p.slots.ids {
		active[slot] = agenda{id: id, next: -1, floor: p.floors[slot]}
	}
	following := make([]int32, rows)
	for i := rows - 1; i >= 0; i-- {
		a := &active[p.slotOf[i]]
		following[i], a.next = a.next, int32(i)
	}
	var events []plan.Event
	for len(active) > 0 {
		// A round takes keys from the end, and puts back those that had something to do.
		rest := max(len(active)-pieceRows, 0)
		round := active[rest:]
		active, ids, events = active[:rest], ids[:0], events[:0]
		for _, a := range round {
			if event, ok := p.nextEvent(t, &a, following); ok {
				if touched := *p.expiry.touched(a.id); touched != 0 && later(alarmTime(touched), p.TTL) <= a.time {
					p.forget(a.id)
				}
				event.Slot = int32(len(ids))
				active, ids, events = append(active, a), append(ids, a.id), append(events, event)
			}
		}
		if err := p.round(t, active[rest:], ids, events); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) round(t *turn, keys []agenda, ids []uint32, events []plan.Event) error {
	p.begin(ids)
	p.work.Events = append(p.work.Events, events...)
	for slot, a := range keys {
		p.floors[slot] = a.floor
	}
	written, err := p.call(t)
	if err != nil {
		return err
	}
	for slot := range keys {
		a := &keys[slot]
		if a.floor = p.floors[slot]; events[slot].Row >= 0 {
			a.floor = t.byRow(events[slot].Row)
		}
		if e := p.table.entry(a.id); !started(e) && e[processList] == 0 {
			*p.expiry.touched(a.id) = 0 // as if the entry had been deleted, which it is if the batch ends here
		} else if written[slot] {
			p.expiry.touch(max(a.time, alarmTime(*p.expiry.touched(a.id))), a.id)
		}
	}
	return nil
}

// nextEvent returns a key's next timer or row. A row's time counts as no earlier than the watermark that it meets, so
// it makes no difference whether expired state has been cleaned up yet.
func (p *process) nextEvent(t *turn, a *agenda, following []int32) (plan.Event, bool) {
	event := plan.Event{Row: -1, Watermark: t.watermark}
	if a.next >= 0 {
		event.Watermark = t.watermarkAt(t.Part.Rows[a.next])
	}
	e := p.table.entry(a.id)
	switch timers, clocked := p.timersOf(e, 0), p.timersOf(e, 1); {
	case len(clocked) > 0 && clocked[0] <= t.Timeline.Now:
		event.Watermark = t.watermarkBefore(t.resume)
		a.time = max(p.clock.newest, event.Watermark)
	case len(timers) > 0 && timers[0] <= event.Watermark:
		event.Watermark, a.time = timers[0], timers[0]
	case a.next >= 0:
		event.Row, a.next = t.Part.Rows[a.next], following[a.next]
		a.time = max(t.Batch.Times[event.Row], event.Watermark)
	default:
		return event, false
	}
	return event, true
}
