package main

import (
	"bufio"
	"fmt"
	"time"
)

func nexmarkCases() []benchCase {
	bids := dataset{"bids.jsonl", 12_000_000, writeBids}
	query := func(name string, flinkSettings ...string) benchCase {
		return sqlCase("nexmark", "nexmark-"+name, "nexmark-"+name+".sql", bids, leastSpeedup, flinkSettings...)
	}
	// Processing-time windows differ from run to run, and Flink drops the last.
	q12 := query("q12")
	q12.sides[1] = uncompared(q12.sides[1])
	q12.sides[0] = uncompared(q12.sides[0])
	return []benchCase{query("q0"), query("q1"), query("q2"), query("q5"), query("q11"), q12, query("q17", updating...)}
}

// writeBids follows Nexmark's model: of every 50 events one is a person, three are auctions and 46 are bids. Half the
// bids go to a hot auction and three quarters come from a hot bidder, and both change as new ones arrive.
func writeBids(out *bufio.Writer, records int) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	channels := []string{"web", "app", "partner", "phone"}
	random := seeded()
	pick := func(newest, recent int, hot bool) int {
		if hot {
			return 1000 + newest/100*100
		}
		return 1000 + max(newest-random.IntN(recent), 0)
	}
	var extra [48]byte
	for i := range records {
		auction, bidder := pick(i*3/46, 100, random.IntN(2) > 0), pick(i/46, 1000, random.IntN(4) > 0)
		for j := range extra {
			extra[j] = letters[random.IntN(len(letters))]
		}
		fmt.Fprintf(out, `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"https://shop.example/item/%[1]d?from=%[4]s","date_time":"%s","extra":"%s"}`+"\n",
			auction, bidder, 100+random.IntN(1<<random.IntN(27)), channels[random.IntN(len(channels))],
			time.UnixMilli(eventTime(random, i, 10_000)).UTC().Format("2006-01-02 15:04:05.000"), extra[:16+random.IntN(32)])
	}
	return nil
}
