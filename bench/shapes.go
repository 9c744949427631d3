package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
)

// A shape is sensor readings that are unusual in one way, or a job over them that is.
type shape struct {
	name    string
	records int
	// key draws the sensor of record i of n, and perSecond gives how many records a second of event time holds.
	key       func(random *rand.Rand, i, n int) int
	perSecond func(n int) int
	// layout takes the sensor, the time and the value.
	layout string

	// script is the job in SQL, if it can be written there. Module and flags are the job for weir run, if any.
	script, module string
	flags          []string
	// flink has settings for both of Flink's APIs.
	flink []string
	// unordered says that the results depend on the order of records, which Flink's two readers do not keep.
	unordered bool
}

func ordinary(name string, records int) shape {
	return shape{
		name: name, records: records, key: among(sensorCount), perSecond: func(int) int { return 10_000 },
		layout: `{"id":"sensor-%d","ts":%d,"vc":%d,"site":"north","ok":true}`,
		script: "window.sql", module: "sensors", flink: []string{"job=window"},
	}
}

func among(keys int) func(*rand.Rand, int, int) int {
	return func(random *rand.Rand, _, _ int) int { return random.IntN(keys) }
}

// inTurn has a share of the records each name a new sensor, and the rest go round them again.
func inTurn(rounds int) func(*rand.Rand, int, int) int {
	const stride = 1_000_003 // a prime, so that neighbours in time are not neighbours in name
	return func(_ *rand.Rand, i, n int) int { return i * stride % max(n/rounds, 1) }
}

func lasting(seconds int) func(int) int { return func(n int) int { return max(n/seconds, 1) } }

func (s shape) with(change func(*shape)) shape {
	change(&s)
	return s
}

func (s *shape) window(window, script string) {
	s.flags, s.flink, s.script = []string{"--window", window}, append(s.flink, "window="+window), script
}

func shapes() []shape {
	const largeHeap = "-Xmx8g"
	var columns strings.Builder
	for i := range 66 {
		fmt.Fprintf(&columns, `,"s%d":"text %%[1]d","n%[1]d":%%[3]d,"d%[1]d":%%[3]d.25`, i)
	}
	wide := `{"id":"sensor-%d","ts":%d,"vc":%d` + columns.String() + "}"
	return []shape{
		ordinary("10-keys", 30_000_000).with(func(s *shape) { s.key = among(10) }),
		ordinary("10m-keys", 20_000_000).with(func(s *shape) {
			s.key, s.perSecond, s.flink = inTurn(2), lasting(55), append(s.flink, largeHeap)
		}),
		ordinary("hot-key", 30_000_000).with(func(s *shape) {
			s.key = func(random *rand.Rand, _, _ int) int { return max(random.IntN(10*sensorCount)-9*sensorCount, 0) }
		}),
		ordinary("1mb-records", 8000).with(func(s *shape) {
			s.layout = strings.Replace(s.layout, "north", strings.Repeat("The river runs over the crest of the weir. ", 1_000_000/43), 1)
		}),
		ordinary("200-columns", 1_200_000).with(func(s *shape) { s.layout = wide }),
		ordinary("200-columns-all-read", 600_000).with(func(s *shape) { s.layout, s.script, s.module = wide, "wide.sql", "" }),
		ordinary("escapes", 20_000_000).with(func(s *shape) {
			s.layout = `{"id":"\"capteur\u00e9\"\\传感器-%d","ts":%d,"vc":%d,"site":"C:\\Z\u00fcrich\n\t\ud83c\udf0a 🌊 Мельница\/","ok":true}`
		}),
		ordinary("hop", 2_000_000).with(func(s *shape) { s.window("hop:1m/1s", "hop.sql") }),
		ordinary("sessions", 5_000_000).with(func(s *shape) {
			s.key, s.perSecond, s.flink = inTurn(5), lasting(100), append(s.flink, largeHeap)
			s.window("session:1m", "session.sql")
		}),
		ordinary("count-windows", 30_000_000).with(func(s *shape) {
			s.key, s.unordered = among(1000), true
			s.window("count:100", "")
		}),
		ordinary("timers", 10_000_000).with(func(s *shape) {
			s.key, s.perSecond, s.flink = inTurn(10), lasting(200), []string{"job=silence", largeHeap}
			s.script, s.module, s.flags = "", "silence", []string{"--param", "after=1m"}
		}),
		// Flink takes a folder's files in any order, and would drop most records of a window job as late.
		ordinary("small-files/", 10_000*linesPerSmallFile).with(func(s *shape) { s.script, s.module = "filter.sql", "" }),
	}
}

func (s shape) dataset() dataset {
	name, folder := strings.CutSuffix(s.name, "/")
	if name += ".jsonl"; folder {
		name += "/"
	}
	return dataset{name, s.records, func(out *bufio.Writer, records int) error {
		random, layout := seeded(), s.layout+"\n"
		for i := range records {
			fmt.Fprintf(out, layout, s.key(random, i, records), eventTime(random, i, s.perSecond(records)), random.IntN(100))
		}
		return nil
	}}
}

func shapeCases() (cases []benchCase) {
	for _, s := range shapes() {
		cases = append(cases, s.benchCase())
	}
	return cases
}

// benchCase sets weir's SQL against Flink's, and modules against DataStream. The first side also runs on a tenth.
func (s shape) benchCase() benchCase {
	name, input := strings.TrimSuffix(s.name, "/"), s.dataset()
	var sides []side
	var vias []string
	add := func(via string, weir, flink side) {
		if s.unordered {
			flink = uncompared(flink)
		}
		sides, vias = append(sides, weir, flink), append(vias, via)
	}
	if s.script != "" {
		add(viaSQL, weirScript("weir-sql-"+name, s.script, input), flinkOnFile("flink-sql-"+name, input, s.script, append(s.flink, "api=sql")...))
	}
	if s.module != "" {
		flink := flinkOnFile("flink-"+name, input, "", append(s.flink, "api=datastream")...)
		add(viaGo, weirModule("weir-go-"+name, s.module, input, s.flags...), flink)
		add(viaRust, weirModule("weir-rust-"+name, s.module+"-rust", input, s.flags...), flink)
	}
	tenth := uncompared(sides[0])
	tenth.name, tenth.input = tenth.name+"-tenth", input.sized(s.records/10)
	return benchCase{name, "shapes", append(sides, tenth), func(m []sample) (figures []figure) {
		for i, via := range vias {
			figures = append(figures, speedup(via, m[2*i], m[2*i+1], leastSpeedup))
		}
		return append(figures,
			figure{"Time at ten times the input", m[0].Seconds / m[len(sides)].Seconds, "×", atMost, 10},
			figure{"Peak memory at ten times the input", m[0].PeakBytes / m[len(sides)].PeakBytes, "×", atMost, 10})
	}}
}
