// Words emits the words of a line. It keeps no state, so SQL can call it as a function.
package main

import (
	"strings"
	"unicode"

	"github.com/weirstream/weir/sdk"
)

func split(line string, out *sdk.Out[string]) {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }) {
		out.Emit(word)
	}
}

func init() { sdk.Output(sdk.FlatMap(sdk.Input[string](), split)) }

func main() {}
