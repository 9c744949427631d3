// Wordcount splits lines at white space and counts each word.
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

func add(a, b Count) Count { return Count{a.Word, a.Count + b.Count} }

func init() {
	words := sdk.FlatMap(sdk.Input[string](), split)
	byWord := sdk.KeyBy(words, func(c Count) string { return c.Word })
	sdk.Output(byWord.Reduce(add))
}

func main() {}
