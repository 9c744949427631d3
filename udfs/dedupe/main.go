// Dedupe passes on the first reading that a sensor sends for each time, and drops its repeats.
package main

import (
	"time"

	"github.com/weirstream/weir/sdk"
)

// Reading is what a sensor sends: its ID, the time in epoch milliseconds, and a value.
type Reading struct {
	ID string
	TS int64
	VC int64
}

// Identity is what a reading shares with its repeats.
type Identity struct {
	ID string
	TS int64
}

var memory = sdk.Param("remember", 24*time.Hour, "how long a reading is remembered; 0s is for ever")

func first(c *sdk.Context[Identity, struct{}], r Reading, out *sdk.Out[Reading]) {
	if _, seen := c.State(); !seen {
		c.Update()
		out.Emit(r)
	}
}

func init() {
	readings := sdk.KeyBy(sdk.Input[Reading](), func(r Reading) Identity { return Identity{r.ID, r.TS} })
	sdk.Output(sdk.Process(readings.TTL(memory), first, nil).Named("seen"))
}

func main() {}
