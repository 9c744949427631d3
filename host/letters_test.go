package host_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/record"
)

func TestTheShareOfFailuresIsJudgedAlikeAtAnyParallelismAndChunkSize(t *testing.T) {
	for _, c := range []struct {
		// The records from firstBad up to firstGood fail.
		records, firstBad, firstGood int
		share                        float64
		want                         string
	}{
		{5000, 0, 999, 0.9, ""},
		{5000, 0, 1000, 0.9, "1000 of the last 1000 records failed"},
		{5000, 1000, 2000, 0.5, ""},
		{5000, 1000, 2001, 0.5, "1001 of the last 2001 records failed"},
		{150_000, 140_000, 141_000, 0.01, ""},
		{150_000, 140_000, 141_001, 0.01, "1001 of the last 100000 records failed"},
		{20, 1, 20, 0.9, "19 of the last 20 records failed"},
	} {
		stream := make([]event, c.records)
		for i := c.firstBad; i < c.firstGood; i++ {
			stream[i].value = 1
		}
		for _, parallelism := range []int{1, 2, 8} {
			w, random := newWorld(), rand.New(rand.NewPCG(1, uint64(parallelism)))
			w.feed(stream, func() int { return 1 + random.IntN(c.records/parallelism/2) })
			p, root := newPlan()
			into(root.Then("picky", rowwise{eventSchema, c.records, func(in *record.Batch, row int) (int, error) {
				return 0, []error{nil, errors.New("no")}[in.Columns[2].Ints[row]]
			}}.asMap()), "out")
			config := w.config(parallelism)
			config.MaxFailedShare = c.share
			err := runJob(t, p, config)
			last := fmt.Sprintf("For example: event %d: no", c.firstGood-1)
			if (err != nil) != (c.want != "") || err != nil && (!strings.HasPrefix(err.Error(), c.want) || !strings.HasSuffix(err.Error(), last)) {
				t.Errorf("%+v at parallelism %d: got %v", c, parallelism, err)
			}
		}
	}
}
