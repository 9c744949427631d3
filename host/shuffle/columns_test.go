package shuffle

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/record"
)

func TestIntegersAreStoredAsVarintsOfTheirSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var values []int64
	var want []byte
	for value := int64(0); len(values) < 5000; values = append(values, value) {
		step := int64(random.Uint64()) >> random.IntN(64)
		want, value = binary.AppendVarint(want, step), value+step
	}
	if got := appendInts(nil, values, record.Sequence(nil, 0, len(values))); !slices.Equal(got, want) {
		t.Error("the bytes are not those of encoding/binary")
	}
	whole := reader{data: want}
	if got := whole.ints(nil, len(values)); !slices.Equal(got, values) || whole.damaged || len(whole.data) > 0 {
		t.Error("the values do not come back as they were")
	}
	cut := reader{data: want[:len(want)-1]}
	if cut.ints(nil, len(values)); !cut.damaged {
		t.Error("a missing byte went unnoticed")
	}
}
