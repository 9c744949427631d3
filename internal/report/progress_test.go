package report

import "testing"

func TestTheProgressLineDropsWholeFiguresToFit(t *testing.T) {
	const line = "1,000 in, 12 out, watermark 2024-01-01 10:00:00"
	for width, want := range map[int]string{80: line, 40: "1,000 in, 12 out", 15: "1,000 in", 3: "", -1: ""} {
		if got := fit(line, width); got != want {
			t.Errorf("in %d columns the line is %q, want %q", width, got, want)
		}
	}
}
