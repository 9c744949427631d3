// Wordsum is the word count with the host's Sum in place of a reduce function.
package main

import (
	"strings"

	"github.com/weirstream/weir/sdk"
)

// Count is a word and how often it came.
type Count struct {
	Word  string
	Count int64
}

func split(line string, out *sdk.Out[Count]) {
	for word := range strings.FieldsSeq(line) {
		out.Emit(Count{word, 1})
	}
}

func init() {
	words := sdk.FlatMap(sdk.Input[string](), split)
	byWord := sdk.KeyBy(words, func(c Count) string { return c.Word })
	sdk.Output(sdk.Sum(byWord,
		func(c Count) int64 { return c.Count },
		func(word string, _ sdk.Window, sum int64) Count { return Count{word, sum} }))
}

func main() {}
