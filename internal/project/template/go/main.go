// This module counts words. Change it into your own job.
package main

import (
	"strings"

	"github.com/weirstream/weir/sdk"
)

// Count is a row. Its fields are the columns word and count.
type Count struct {
	Word  string
	Count int64
}

func split(line string, out *sdk.Out[Count]) {
	for word := range strings.FieldsSeq(line) {
		out.Emit(Count{word, 1})
	}
}

func add(a, b Count) Count { return Count{a.Word, a.Count + b.Count} }

// init declares the steps. To read JSON or CSV, give Input a struct in place of string.
func init() {
	words := sdk.FlatMap(sdk.Input[string](), split)
	byWord := sdk.KeyBy(words, func(c Count) string { return c.Word })
	sdk.Output(byWord.Reduce(add))
}

// main never runs: weir calls the functions above.
func main() {}
