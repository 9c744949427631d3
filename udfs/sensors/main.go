// Sensors adds up the readings of each sensor.
package main

import "github.com/weirstream/weir/sdk"

// Reading is what a sensor sends: its ID, the time in epoch milliseconds, and a value.
type Reading struct {
	ID string
	TS int64
	VC int64
}

// Total is the sum of a sensor's values.
type Total struct {
	ID string
	VC int64
}

func add(a, b Reading) Reading { return Reading{a.ID, b.TS, a.VC + b.VC} }

func init() {
	bySensor := sdk.KeyBy(sdk.Input[Reading](), func(r Reading) string { return r.ID })
	sdk.Output(sdk.Map(bySensor.Reduce(add), func(r Reading) Total { return Total{r.ID, r.VC} }))
}

func main() {}
