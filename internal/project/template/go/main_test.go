package main

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/sdk"
)

func TestSplit(t *testing.T) {
	got, err := sdk.Collect(func(out *sdk.Out[Count]) { split(" to  be ", out) })
	if want := []Count{{"to", 1}, {"be", 1}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and error %v, want %v", got, err, want)
	}
}
