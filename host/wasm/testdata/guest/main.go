// Guest is many modules in one, since each costs seconds to build and compile. The parameter job chooses.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/weirstream/weir/sdk"
)

var jobs = map[string]func(){
	"map": mapJob, "key": keyJob, "reduce": reduceJob, "process": processJob, "types": typesJob, "stored": storedJob,
	"collect": collectJob, "changes": changesJob, "gather": gatherJob, "ttl": ttlJob, "lists": listsJob, "host": hostJob,
	"clock": clockJob, "metadata": metadataJob, "recount": recountJob,
	"nothing":  func() {},
	"channel":  func() { sdk.Input[struct{ C chan int }]() },
	"required": func() { sdk.RequiredParam[int]("size", "how large"); mapJob() },
}

func init() { jobs[sdk.Param("job", "map", "which module to be")]() }

func main() {}

var hoard [][]byte

func descend(n int) int { return descend(n+1) + 1 }

// obey does what a word says, and returns any other as it is.
func obey(word string) string {
	switch word {
	case "fail":
		sdk.Fail(errors.New("told to fail"))
	case "panic":
		panic("told to panic")
	case "loop":
		for {
		}
	case "recurse":
		descend(0)
	case "hog":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "block":
		select {}
	case "exit":
		os.Exit(3)
	case "wild":
		return unsafe.String((*byte)(unsafe.Add(nil, 0xf000_0000)), 8)
	case "stray":
		*(*byte)(unsafe.Add(nil, 0xf000_0000)) = 1
	case "broken":
		return "é"[:1]
	case "flood":
		return strings.Repeat("x", 2<<20)
	case "large":
		return strings.Repeat("x", 300<<10)
	case "busy":
		for i := 0; i < 5e4; i++ {
			word = word[:4]
		}
	case "leak":
		hoard = append(hoard, make([]byte, 4<<20))
	case "talk":
		sdk.Log("logged \x1b[2J")
		fmt.Println("printed")
	case "now":
		return strconv.FormatInt(time.Now().Unix(), 10)
	case "random":
		return rand.Text()
	case "pry":
		_, err := os.ReadDir("/")
		return fmt.Sprint(err != nil, len(os.Environ()))
	}
	return word
}

func words() sdk.Stream[string] {
	return sdk.FlatMap(sdk.Input[string](), func(line string, out *sdk.Out[string]) {
		for word := range strings.FieldsSeq(line) {
			out.Emit(word)
		}
	})
}

func mapJob() { sdk.Output(sdk.Map(words(), obey)) }

func keyJob() {
	sdk.Output(sdk.Count(sdk.KeyBy(words(), obey), func(word string, _ sdk.Window, n int64) string { return fmt.Sprint(word, " ", n) }))
}

func together[T any](s sdk.Stream[T]) sdk.Keyed[struct{}, T] {
	return sdk.KeyBy(s, func(T) struct{} { return struct{}{} })
}

// Event is a word for a key.
type Event struct {
	Key  string
	TS   int64
	Word string
}

func events() sdk.Keyed[string, Event] {
	return sdk.KeyBy(sdk.Input[Event](), func(e Event) string { return e.Key })
}

func reduceJob() {
	joined := events().Reduce(func(a, b Event) Event { return Event{a.Key, b.TS, a.Word + " " + obey(b.Word)} })
	sdk.Output(sdk.Map(joined, func(e Event) string { return e.Key + ": " + e.Word }))
}

// processJob leaves every kind of trace before it obeys, so that one which outlives a failure shows. A word that
// starts with + is obeyed by a timer, 10 ms on.
func processJob() {
	type state struct {
		Rows  int
		Later string
		Words sdk.List[string]
	}
	sdk.Output(sdk.Process(events(), func(c *sdk.Context[string, state], e Event, out *sdk.Out[string]) {
		s := c.Update()
		s.Rows++
		s.Words.Append(e.Word)
		out.Emit(fmt.Sprint(c.Key, " ", s.Rows, " ", s.Words.Items()))
		if word, later := strings.CutPrefix(e.Word, "+"); later || word == "fail" {
			s.Later = word
			c.SetTimer(sdk.Timer{At: c.Time().Add(10 * time.Millisecond)})
		}
		obey(e.Word)
	}, func(c *sdk.Context[string, state], t sdk.Timer, out *sdk.Out[string]) {
		s := c.Update()
		s.Rows += 100
		out.Emit(fmt.Sprint(c.Key, " timer ", c.Watermark().UnixMilli()))
		if obey(s.Later) == "again" {
			c.SetTimer(sdk.Timer{At: t.At.Add(time.Millisecond)})
		}
	}))
}

// ttlJob shows each key's state, which lasts 10 ms. The word "tick" starts timers that go on until the input ends.
func ttlJob() {
	type state struct {
		Rows  int
		Words sdk.List[string]
	}
	sdk.Output(sdk.Process(events().TTL(10*time.Millisecond), func(c *sdk.Context[string, state], e Event, out *sdk.Out[string]) {
		s, present := c.State()
		out.Emit(fmt.Sprint(c.Key, " ", present, " ", s.Rows, " ", s.Words.Items()))
		switch e.Word {
		case "show":
		case "tick":
			c.SetTimer(sdk.Timer{At: c.Time().Add(6 * time.Millisecond)})
		case "clear":
			c.Clear()
		default:
			c.Update().Rows++
			c.Update().Words.Append(obey(e.Word))
		}
	}, func(c *sdk.Context[string, state], t sdk.Timer, out *sdk.Out[string]) {
		_, present := c.State()
		if out.Emit(fmt.Sprint(c.Key, " timer ", t.At.UnixMilli(), " ", present)); !c.Ended() {
			c.SetTimer(sdk.Timer{At: t.At.Add(6 * time.Millisecond)})
		}
	}))
}

func listsJob() {
	type state struct{ Words sdk.List[string] }
	sdk.Output(sdk.Process(events(), func(c *sdk.Context[string, state], e Event, out *sdk.Out[string]) {
		switch s, present := c.State(); e.Word {
		case "show":
			out.Emit(fmt.Sprint(c.Key, " ", present, " ", s.Words.Items()))
		case "aside":
			s.Words.Append(e.Word)
		case "empty":
			c.Update().Words.Clear()
		case "clear":
			c.Clear()
		default:
			c.Update().Words.Append(e.Word)
		}
	}, nil))
}

// Inner is a nested row.
type Inner struct {
	Name  string
	Score sdk.Null[float64]
}

// Everything has each type of the ABI.
type Everything struct {
	B       bool
	I8      int8
	I16     int16
	I32     int32
	I64     int64
	U8      uint8
	U16     uint16
	U32     uint32
	U64     uint64
	F32     float32
	F64     float64
	Price   sdk.Decimal `weir:",decimal=30.2"`
	Day     sdk.Date
	Clock   sdk.TimeOfDay
	Wall    sdk.Timestamp
	Instant time.Time
	S       string
	Raw     []byte
	Maybe   *int32
	Note    sdk.Null[string]
	Inner   Inner
	Other   *Inner
	Grid    [][]int64
	Inners  []Inner
	Holes   []*string
	Tags    map[string][]string
}

func typesJob() {
	sdk.Output(sdk.Map(sdk.Input[Everything](), func(e Everything) Everything { return e }))
}

// storedJob takes each type through a key's state and an accumulator.
func storedJob() {
	kept := sdk.Process(together(sdk.Input[Everything]()), func(c *sdk.Context[struct{}, Everything], e Everything, out *sdk.Out[Everything]) {
		if s, present := c.State(); !present && !s.Instant.IsZero() {
			panic("a new state is not zero")
		}
		*c.Update() = e
		out.Emit(e)
	}, nil)
	sdk.Output(sdk.KeyBy(kept, func(e Everything) int64 { return e.I64 }).Reduce(func(_, b Everything) Everything { return b }))
}

// collectJob keeps its input's strings, reuses a slice, and has Go collect and reuse memory between rows.
func collectJob() {
	type row struct {
		Upper string
		Parts []string
	}
	var kept, clones, parts []string
	churn := func() {
		runtime.GC()
		for size := 1; size < 1<<12; size *= 2 {
			hoard = append(hoard[:0], []byte(strings.Repeat("#", size)))
		}
		for i := range kept {
			if kept[i] != clones[i] {
				panic("a kept string has changed")
			}
		}
	}
	rows := sdk.FlatMap(sdk.Input[string](), func(line string, out *sdk.Out[row]) {
		kept, clones = append(kept, line), append(clones, strings.Clone(line))
		parts = append(parts[:0], strings.Fields(strings.ToUpper(line))...)
		out.Emit(row{strings.ToUpper(line), parts})
		parts[0] = "overwritten"
		churn()
	})
	texts := sdk.Map(rows, func(r row) string { defer churn(); return r.Upper + "=" + strings.Join(r.Parts, "+") })
	byFirst := sdk.KeyBy(texts, func(s string) string { defer churn(); return strings.ToLower(s[:1]) })
	sdk.Output(byFirst.Reduce(func(a, b string) string { churn(); return a + "," + b }))
}

// changesJob turns a changelog round.
func changesJob() {
	type row struct {
		ID     int64
		Change sdk.Change
		Was    sdk.Null[string]
	}
	opposite := map[sdk.Change]sdk.Change{sdk.Insert: sdk.Delete, sdk.Delete: sdk.Insert, sdk.UpdateBefore: sdk.UpdateAfter, sdk.UpdateAfter: sdk.UpdateBefore}
	sdk.Output(sdk.Map(sdk.Input[row](), func(r row) row { return row{r.ID, opposite[r.Change], sdk.Some(string(r.Change))} }))
}

func gatherJob() {
	sdk.Output(sdk.Aggregate(events(),
		func(words []string, e Event) []string { return append(words, obey(e.Word)) },
		func(earlier, later []string) []string { return append(append(earlier, "|"), later...) },
		func(key string, w sdk.Window, words []string) string {
			return fmt.Sprint(key, " ", w.Start.Time().UnixMilli(), "-", w.End.Time().UnixMilli(), " ", words)
		}))
}

func show[V any](key string, _ sdk.Window, value V) string { return fmt.Sprint(key, " ", value) }

func hostJob() {
	byKey, ts := events(), func(e Event) int64 { return e.TS }
	sdk.NamedOutput("sum", sdk.Sum(byKey, ts, show))
	sdk.NamedOutput("avg", sdk.Avg(byKey, ts, show))
	sdk.NamedOutput("min", sdk.Min(byKey, func(e Event) string { return e.Word }, show))
	sdk.NamedOutput("max", sdk.Max(byKey, func(e Event) float64 { return float64(e.TS) / 2 }, show))
}

// clockJob sets two timers by the clock for each row, and takes back the earlier.
func clockJob() {
	sdk.Output(sdk.Process(events(), func(c *sdk.Context[string, string], e Event, _ *sdk.Out[string]) {
		*c.Update() = e.Word
		deleted := sdk.Timer{At: c.Now().Add(10 * time.Millisecond), Clock: true}
		c.SetTimer(deleted)
		c.SetTimer(sdk.Timer{At: c.Now().Add(time.Duration(e.TS) * time.Millisecond), Clock: true})
		c.DeleteTimer(deleted)
	}, func(c *sdk.Context[string, string], t sdk.Timer, out *sdk.Out[string]) {
		word, _ := c.State()
		out.Emit(fmt.Sprintf("%s %s clock=%t early=%t ended=%t", c.Key, word, t.Clock, c.Now().Before(t.At), c.Ended()))
	}))
}

func metadataJob() {
	type row struct {
		Key  string
		File string `weir:",metadata=file.name"`
		Word string
	}
	sdk.Output(sdk.Map(sdk.Input[row](), func(r row) string { return r.Key + " " + r.File + " " + r.Word }))
}

// recountJob gives the updates of a count to a reduce.
func recountJob() {
	sdk.Output(together(sdk.Count(events(), show)).Reduce(func(a, b string) string { return a + b }))
}
