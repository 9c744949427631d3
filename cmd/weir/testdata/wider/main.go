// Wider is the next version of udfs/sensors: its state has one more field, which is nullable.
package main

import "github.com/weirstream/weir/sdk"

type Reading struct {
	ID   string
	TS   int64
	VC   int64
	Peak sdk.Null[int64]
}

type Total struct {
	ID       string
	VC, Peak int64
}

func add(a, b Reading) Reading {
	return Reading{a.ID, b.TS, a.VC + b.VC, sdk.Null[int64]{Value: max(a.Peak.Value, b.VC), Valid: true}}
}

func init() {
	bySensor := sdk.KeyBy(sdk.Input[Reading](), func(r Reading) string { return r.ID })
	sdk.Output(sdk.Map(bySensor.Reduce(add), func(r Reading) Total { return Total{r.ID, r.VC, r.Peak.Value} }))
}

func main() {}
