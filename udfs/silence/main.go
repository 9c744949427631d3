// Silence raises an alert when a sensor has sent nothing for a while: in event time with --time, else by the clock.
package main

import (
	"slices"
	"time"

	"github.com/weirstream/weir/sdk"
)

// Reading is what a sensor sends, of which only its ID counts here.
type Reading struct{ ID string }

// Alert says that a sensor sent nothing for too long after a time.
type Alert struct {
	ID    string
	Since time.Time
}

// Spell is a run of readings with no silence in it, in epoch milliseconds.
type Spell struct{ First, Last int64 }

// Heard has the spells that a reading could still join. The latest time alone would hide a silence that the watermark
// has yet to pass.
type Heard struct{ Spells []Spell }

var patience = sdk.Param("after", time.Minute, "how long a sensor may be silent").Milliseconds()

func (s Spell) deadline() sdk.Timer { return sdk.Timer{At: time.UnixMilli(s.Last + patience)} }

func hear(c *sdk.Context[string, Heard], _ Reading, _ *sdk.Out[Alert]) {
	heard, now := c.Update(), c.Time().UnixMilli()
	joined, apart := Spell{now, now}, heard.Spells[:0]
	for _, s := range heard.Spells {
		if now < s.First-patience || now > s.Last+patience {
			apart = append(apart, s)
			continue
		}
		c.DeleteTimer(s.deadline())
		joined = Spell{min(joined.First, s.First), max(joined.Last, s.Last)}
	}
	apart = append(apart, joined)
	heard.Spells = apart
	c.SetTimer(joined.deadline())
}

func alert(c *sdk.Context[string, Heard], t sdk.Timer, out *sdk.Out[Alert]) {
	heard, since := c.Update(), t.At.UnixMilli()-patience
	out.Emit(Alert{c.Key, time.UnixMilli(since)})
	if heard.Spells = slices.DeleteFunc(heard.Spells, func(s Spell) bool { return s.Last <= since }); len(heard.Spells) == 0 {
		c.Clear()
	}
}

func init() {
	bySensor := sdk.KeyBy(sdk.Input[Reading](), func(r Reading) string { return r.ID })
	sdk.Output(sdk.Process(bySensor, hear, alert).Named("heard"))
}

func main() {}
