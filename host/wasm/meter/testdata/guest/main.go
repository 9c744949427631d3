//go:build wasip1

// Command guest is a Go module for the meter's tests.
package main

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
)

type count struct {
	word string
	n    int64
}

var (
	lines []string
	rows  []count
	split = func(line string, out *[]count) {
		for word := range strings.FieldsSeq(line) {
			*out = append(*out, count{word, 1})
		}
	}
	key = func(c count) string { return c.word }
)

func init() {
	seed := uint32(1)
	for range 2000 {
		var line []byte
		for range 10 {
			seed = seed*1664525 + 1013904223
			line = append(line, "abcdefghijklmnopqrstuvwxyz"[seed>>12&15:][:1+seed>>29]...)
			line = append(line, ' ')
		}
		lines = append(lines, string(line))
	}
}

// words splits 20,000 words and takes their keys.
//
//go:wasmexport words
func words() (sum int64) {
	rows = rows[:0]
	for _, line := range lines {
		split(line, &rows)
	}
	for _, row := range rows {
		sum = sum*31 + int64(len(key(row)))
	}
	return sum
}

// churn uses maps, goroutines, stack growth, panics and the collector, which all resume functions midway.
//
//go:wasmexport churn
func churn() (sum int64) {
	words()
	numbers := make(chan int)
	go func() {
		defer close(numbers)
		defer func() { _ = recover() }()
		for i := 0; ; i += 100 {
			numbers <- depth(i) + len(lines[i])
		}
	}()
	counts := map[string]int64{}
	for n := range numbers {
		for _, row := range rows[n:][:500] {
			counts[row.word+strconv.Itoa(n)] += row.n
		}
		runtime.GC()
	}
	var keys []string
	for k := range counts {
		keys = append(keys, k)
	}
	slices.Sort(keys)
	for _, k := range keys {
		sum = sum*31 + counts[k] + int64(k[0])
	}
	return sum
}

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

//go:wasmexport spin
func spin() {
	for {
		rows = rows[:0]
	}
}

func main() {}
