package operators

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

var scenarioSchema = record.Schema{{Name: "key", Type: nullable(record.String)}, {Name: "n", Type: nullable(record.Int64)}}

// TestScenarios plays the files in testdata. An indented line is a result of the line above it. The other lines are:
//
//	step WORD...         starts a step: see scenarioStep
//	restart WORD...      restores the state into another
//	+I KEY N @TIME       a row; also -U, +U and -D. Rows of one record are joined by ";"
//	watermark TIME, end  move event time
//	clock TIME           moves processing time
//	state KEY            shows what a snapshot holds for a key
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := scenario{T: t}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					s.text.WriteString(line)
					s.do(strings.Fields(line))
				}
			}
			if got := s.text.String(); *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != string(want) {
				t.Errorf("the results differ; run with -update and read the diff. They are:\n%s", got)
			}
		})
	}
}

type scenario struct {
	*testing.T
	rig  *rig
	now  int64
	text strings.Builder
}

func (s *scenario) say(what any) { fmt.Fprintf(&s.text, "    %v\n", what) }

func (s *scenario) number(text string) int64 {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.UnixMilli()
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		s.Fatal(err)
	}
	return n
}

func (s *scenario) do(words []string) {
	if len(words) == 0 || words[0] == "#" {
		return
	}
	switch words[0] {
	case "step":
		s.rig, s.now = newRig(s.T, job{op: s.scenarioStep(words[1:]), in: scenarioSchema, eventTime: true}, 2), 0
	case "restart":
		op := s.scenarioStep(words[1:])
		if err := Compatible(s.rig.description(), Describe(op, scenarioSchema)); err != nil {
			s.say("refused: " + err.Error())
		} else {
			s.rig.restart(op, scenarioSchema, 3)
		}
	case "state":
		s.inspect(words[1])
	case "watermark":
		s.play(moment{watermark: s.number(words[1])})
	case "end":
		s.play(moment{watermark: record.EndOfTime})
	case "clock":
		s.now = s.number(words[1])
		s.play(moment{watermark: s.rig.watermark})
	default:
		m := moment{watermark: s.rig.watermark}
		for text := range strings.SplitSeq(strings.Join(words, " "), ";") {
			text, at, timed := strings.Cut(text, "@")
			cells := strings.Fields(text)
			r := row{change: record.Change(strings.Index("+I-U+U-D", cells[0]) / 2), cells: cells[1:]}
			if timed {
				r.time = s.number(at)
			}
			m.rows = append(m.rows, r)
		}
		s.play(m)
	}
}

func (s *scenario) play(m moment) {
	m.now, s.rig.results, s.rig.failed = s.now, nil, nil
	s.rig.chunk([]moment{m}, 100)
	for _, r := range s.rig.results {
		text, at, _ := strings.Cut(r.text, " @")
		if op, ok := s.rig.op.(*plan.Aggregate); ok && op.Window.Zone != nil {
			cells := strings.Split(strings.TrimSuffix(text, "]"), ", ")
			for i := len(cells) - 2; i < len(cells); i++ {
				cells[i] = time.UnixMilli(s.number(cells[i])).UTC().Format("01-02T15:04")
			}
			text, at = strings.Join(cells, ", ")+"]", time.UnixMilli(s.number(at)).UTC().Format(time.RFC3339Nano)
		}
		s.say(text + " @" + at)
	}
	for _, f := range s.rig.failed {
		s.say("failed: " + f.text)
	}
}

func (s *scenario) inspect(key string) {
	for _, snapshot := range s.rig.snapshots() {
		held, err := Inspect(strings.NewReader(string(snapshot)), s.rig.description(), batchOf(s, scenarioSchema[:1], row{cells: []string{key}}))
		if err != nil {
			s.Fatal(err)
		}
		for i := range held.Entries.Len {
			s.say(cellsOf(held.Entries, i))
		}
	}
}

// scenarioStep reads normalize, settle, or a window followed by calls and settings.
func (s *scenario) scenarioStep(words []string) plan.Op {
	switch words[0] {
	case "normalize":
		return &plan.Normalize{Keys: []int{0}}
	case "settle":
		return &plan.Settle{Keys: []int{0}}
	}
	op := &plan.Aggregate{Keys: []int{0}, Window: windowOf(s, words[0])}
	funcs := map[string]plan.Func{"count": plan.CountRows, "sum": plan.Sum, "min": plan.Min, "max": plan.Max, "avg": plan.Avg}
	for _, word := range words[1:] {
		var err error
		switch name, value, _ := strings.Cut(word, "="); name {
		case "fold":
			op.Fold = trailFold(1)
		case "distinct":
			op.Calls = append(op.Calls, callOf(plan.CountValues, 1, true, nullable(record.Int64)))
		case "tinysum":
			op.Calls = append(op.Calls, callOf(plan.Sum, 1, false, nullable(record.Int8)))
		case "offset":
			op.Window.Offset = s.number(value)
		case "lateness":
			op.Window.Lateness = s.number(value)
		case "zone":
			op.Window.Zone, err = time.LoadLocation(value)
		case "ttl":
			op.TTL = time.Duration(s.number(value)) * time.Millisecond
		case "upserts":
			op.Emit = plan.EmitUpserts
		case "final":
			op.Emit = plan.EmitFinal
		case "retractions":
			op.Retractions = true
		case "unkeyed":
			op.Keys = nil
		default:
			f, known := funcs[name]
			if !known {
				s.Fatalf("unknown word %q", word)
			}
			op.Calls = append(op.Calls, callOf(f, 1, false, nullable(record.Int64)))
		}
		if err != nil {
			s.Fatal(err)
		}
	}
	return op
}
