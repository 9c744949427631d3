package host

import (
	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/record"
)

// provenance tells a connectors.Relay about a batch. The timeline is nil in processing time.
type provenance struct {
	*failures
	timeline *operators.Timeline
}

func (p provenance) Watermark(origin int32) int64 {
	switch {
	case p.timeline == nil:
		return record.StartOfTime
	case origin == 0:
		return p.timeline.Start
	}
	return p.timeline.After[origin-1]
}

func (p provenance) Original(row int) connectors.Original {
	if !p.fromRecord(row) {
		return connectors.Original{Derived: true}
	}
	original := p.original(row)
	original.Derived = !p.wholeRecord([]failure{{row: row}})
	return original
}

func (p *pass) progress(timeline *operators.Timeline) connectors.Progress {
	progress := connectors.Progress{Watermark: record.StartOfTime, CaughtUp: p.caughtUp, End: p.end}
	if timeline != nil {
		progress.Watermark, progress.Idle = timeline.After[len(timeline.After)-1], timeline.Idle
	}
	return progress
}
