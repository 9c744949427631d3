// Tally has two outputs: each reading as it came, and the sum for each sensor.
package main

import "github.com/weirstream/weir/sdk"

type reading struct {
	ID     string
	TS, VC int64
}

func init() {
	readings := sdk.Input[reading]()
	sdk.NamedOutput("copies", readings)
	bySensor := sdk.KeyBy(readings, func(r reading) string { return r.ID })
	sdk.NamedOutput("sums", bySensor.Reduce(func(a, b reading) reading { return reading{a.ID, b.TS, a.VC + b.VC} }))
}

func main() {}
