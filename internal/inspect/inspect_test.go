package inspect_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/internal/inspect"
)

func TestWrite(t *testing.T) {
	text := &abi.Type{Kind: abi.String}
	price := &abi.Type{Kind: abi.Nullable, Element: &abi.Type{Kind: abi.Decimal, Precision: 5, Scale: 2}}
	row := &abi.Type{Kind: abi.Row, Fields: []abi.Field{
		{Name: "from", Type: text, Metadata: "topic"}, {Name: "prices", Type: &abi.Type{Kind: abi.List, Element: price}},
	}}
	var got strings.Builder
	err := inspect.Write(&got, &abi.Manifest{
		ABI:    1,
		Params: []abi.Param{{Name: "n", Default: "3", Help: "how\x1b[2Jmany"}, {Name: "site", Required: true, Help: "where"}},
		Steps: []*abi.Step{
			{Kind: abi.Input, Row: row},
			{Kind: abi.Reduce, Name: "sum", Key: &abi.Selector{Type: text}, Window: &abi.Window{Kind: abi.Hop, Size: 3_600_000, Slide: 90_000}},
			{Kind: abi.Output, From: 1},
		},
	})
	const want = `ABI version 1

#  STEP        FROM  GIVES
0  input       -     (from string from metadata topic, prices list<decimal(5, 2)?>)
1  reduce sum  0     (from string from metadata topic, prices list<decimal(5, 2)?>)
                       key: string
                       window: hop:1h/1m30s
2  output      1     (from string from metadata topic, prices list<decimal(5, 2)?>)

PARAMETER  DEFAULT     MEANING
n          3           how [2Jmany
site       (required)  where
`
	if err != nil || got.String() != want {
		t.Errorf("got error %v and\n%s\nwant\n%s", err, &got, want)
	}
}
