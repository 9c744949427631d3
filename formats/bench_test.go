package formats_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/record"
)

const (
	sensorColumns = "id string, ts long, vc long"
	orderColumns  = "id long, customer string, amount long"
)

func reading(r *rand.Rand) []string {
	return []string{
		fmt.Sprintf(`"id":"sensor-%d"`, r.IntN(1<<r.IntN(14))), fmt.Sprint(`"ts":`, 1700006400000+r.IntN(1e6)), fmt.Sprint(`"vc":`, r.IntN(100)),
		`"site":"` + []string{"north", "south", "east", "west"}[r.IntN(4)] + `"`, fmt.Sprint(`"ok":`, r.IntN(2) == 0),
	}
}

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

func order(r *rand.Rand, quote string) string {
	return fmt.Sprintf(`{"id":%[1]s%[2]d%[1]s,"customer":"customer-%[3]d","amount":%[1]s%[4]d%[1]s}`, quote, r.IntN(1e6), r.IntN(1<<r.IntN(14)), r.IntN(1000))
}

func words(r *rand.Rand, count int, choices ...string) string {
	var s strings.Builder
	for range count {
		s.WriteString(choices[r.IntN(len(choices))] + " ")
	}
	return s.String()
}

var workloads = []struct {
	name, format, columns string
	record                func(*rand.Rand) string
}{
	{"json", "json", sensorColumns, func(r *rand.Rand) string { return object(reading(r)...) }},
	{"json-spaced", "json", sensorColumns, func(r *rand.Rand) string {
		return strings.NewReplacer(`":`, `": `, `,`, `, `).Replace(object(reading(r)...))
	}},
	{"json-shuffled", "json", sensorColumns, func(r *rand.Rand) string {
		m := reading(r)
		r.Shuffle(len(m), func(i, j int) { m[i], m[j] = m[j], m[i] })
		return object(m...)
	}},
	{"json-typed", "json", "t timestamp, d double, m decimal, b bool", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"t":"2024-03-%02d 12:%02d:14.%03d","d":%.2f,"m":%.2f,"b":true}`, 1+r.IntN(28), r.IntN(60), r.IntN(1000), r.NormFloat64()*50, r.Float64()*1000)
	}},
	{"json-bids", "json", "auction long, bidder long, price long, date_time timestamp, extra string", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"auction":%d,"bidder":%d,"price":%d,"channel":"web","url":"https://shop.example/item/%[1]d?from=web","date_time":"2024-03-01 12:00:%02[4]d.%03d","extra":"%s"}`,
			1e5+r.IntN(1000), 1e5+r.IntN(1000), r.IntN(1<<r.IntN(27)), r.IntN(60), r.IntN(1000), strings.Repeat("x", 16+r.IntN(32)))
	}},
	{"json-counts", "json", "word string, count long, window_start timestamp, window_end timestamp", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"word":"%s","count":%d,"window_start":"2024-03-01 12:00:00","window_end":"2024-03-01 12:01:00"}`,
			strings.Repeat("w", 1+r.IntN(12)), r.IntN(1<<r.IntN(8)))
	}},
	{"json-optional", "json", "id string?, ts long?, vc long?", func(r *rand.Rand) string {
		return object(slices.DeleteFunc(reading(r), func(string) bool { return r.IntN(5) == 0 })...)
	}},
	{"json-list", "json", "l points", func(r *rand.Rand) string {
		return fmt.Sprintf(`{"l":[%s{"x":0}]}`, words(r, 1+r.IntN(8), `{"x":1,"label":"one"},`, `{"x":234,"label":"some more"},`))
	}},
	{"json-english", "json", "ts long, line string", func(r *rand.Rand) string {
		line := words(r, 2+r.IntN(12), "the", "quick", "brown", "fox") + []string{`\\Fox\\ (n.)`, ""}[min(r.IntN(8), 1)]
		return fmt.Sprintf(`{"ts":%d,"line":"%s"}`, 1700006400000+r.IntN(1e6), line)
	}},
	{"json-escapes", "json", "s string", func(r *rand.Rand) string {
		return `{"s":"` + words(r, 20, `caf\u00e9`, `\"quoted\"`, `line\n`, `plain`, `\u4e16\u754c`) + `"}`
	}},
	{"json-non-ascii", "json", "s string", func(r *rand.Rand) string { return `{"s":"` + words(r, 20, "привет", "世界", "café") + `"}` }},
	{"json-200-columns", "json", sensorColumns, func(r *rand.Rand) string {
		m := reading(r)
		for i := range 195 {
			m = append(m, fmt.Sprintf(`"a_column_named_%d":%d`, i, r.IntN(1000)))
		}
		return object(m...)
	}},
	{"json-long-string", "json", sensorColumns, func(r *rand.Rand) string {
		return object(append(reading(r), `"more":"`+words(r, 50_000, "the", "quick", "brown", "fox")+`"`)...)
	}},
	{"json-1MB", "json", sensorColumns, func(r *rand.Rand) string {
		return object(append(reading(r), `"more":[`+words(r, 30_000, `{"a":1.5,"b":"some words in a string"},`, `[1,2,3,4,5,6,7,8,9,10,11],`)+`0]`)...)
	}},
	{"csv", "csv", sensorColumns + ", site string unused, ok bool unused", func(r *rand.Rand) string {
		return fmt.Sprintf("sensor-%d,%d,%d,north,%t", r.IntN(1<<r.IntN(14)), 1700006400000+r.IntN(1e6), r.IntN(100), r.IntN(2) == 0)
	}},
	{"csv-quoted", "csv", sensorColumns + ", note string", func(r *rand.Rand) string {
		return fmt.Sprintf(`"sensor-%d","%d","%d","%s"`, r.IntN(1000), 1700006400000+r.IntN(1e6), r.IntN(100), words(r, 4, "one,", "two", "three", "four", `""5""`))
	}},
	{"maxwell", "maxwell-json", orderColumns, func(r *rand.Rand) string {
		return fmt.Sprintf(`{"database":"shop","table":"orders","type":"insert","ts":1700006400,"xid":%d,"commit":true,"data":%s}`, r.IntN(1e6), order(r, ""))
	}},
	{"maxwell-mixed", "maxwell-json", orderColumns, func(r *rand.Rand) string {
		kind := r.IntN(10)
		return fmt.Sprintf(`{"database":"shop","table":"orders","type":%q,"ts":1700006400,"xid":%d,"commit":true,"data":%s%s}`,
			[]string{"insert", "update", "delete"}[kind/5+kind/9], r.IntN(1e6), order(r, ""), []string{"", `,"old":{"amount":3}`, ""}[kind/5+kind/9])
	}},
	{"debezium", "debezium-json", orderColumns, func(r *rand.Rand) string {
		return `{"before":null,"after":` + order(r, "") + `,"source":{"version":"3.0","connector":"mysql","ts_ms":0,"db":"shop","table":"orders","gtid":null},"op":"c"}`
	}},
	{"canal", "canal-json", orderColumns, func(r *rand.Rand) string {
		return `{"data":[` + order(r, `"`) + `],"database":"shop","isDdl":false,"old":null,"pkNames":["id"],"table":"orders","type":"INSERT"}`
	}},
	{"text", "text", "line string", func(r *rand.Rand) string { return words(r, 3+r.IntN(10), "the", "quick", "brown", "fox") }},
}

// chunksOf returns enough chunks that a processor cannot learn their branches by heart.
func chunksOf(next func(*rand.Rand) string) (chunks [][]byte, records int) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 16 {
		var chunk []byte
		for ; len(chunk) < 256<<10; records++ {
			chunk = append(append(chunk, next(r)...), '\n')
		}
		chunks = append(chunks, slices.Grow(chunk, formats.Spare))
	}
	return chunks, records
}

// measure reports CPU time, which other load on the machine disturbs less than it does the clock.
func measure(b *testing.B, records int, pass func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	best := time.Hour
	for b.Loop() {
		start := cpu()
		pass()
		best = min(best, cpu()-start)
	}
	b.ReportMetric(float64(best)/float64(records), "cpu-ns/record")
}

func BenchmarkRead(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			f := mustCreate(b, w.format, w.columns)
			chunks, count := chunksOf(w.record)
			b.ReportAllocs()
			d, records := f.NewDecoder(), []record.Span(nil)
			measure(b, count, func() {
				for _, chunk := range chunks {
					records = d.Split(records[:0], chunk[:f.Cut(chunk)])
					if _, err := formats.DecodeInPlace(d, chunk, records, stop); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.ReportMetric(float64(len(chunks)*len(chunks[0])/count), "bytes/record")
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			f := mustCreate(b, w.format, w.columns)
			chunks, count := chunksOf(w.record)
			var batches []*record.Batch
			for _, chunk := range chunks {
				batches = append(batches, mustDecode(b, f, strings.Split(strings.TrimSpace(string(chunk)), "\n")...))
			}
			b.ReportAllocs()
			e, data, records := f.NewEncoder(), []byte(nil), []record.Span(nil)
			measure(b, count, func() {
				for _, batch := range batches {
					var err error
					if data, records, err = e.Encode(data[:0], records[:0], batch, true, stop); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
