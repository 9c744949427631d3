package state

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/operators"
	"github.com/weirstream/weir/record"
)

func TestTheNameOfAKey(t *testing.T) {
	for _, c := range []struct{ kind, stored, field, alone, inEntry string }{
		{"fold", "_key", "total", "key", "key"},
		{"process", "_key.id", "id", "key.id", "key.id"},
		{"fold", "_key", "key", "key", "_key"},
		{"aggregate", "_key", "total", "_key", "_key"}, // a script's own column
	} {
		d := operators.Description{Kind: c.kind, Key: record.Schema{{Name: c.stored}}, State: record.Schema{{Name: c.field}}}
		got := []string{shownKey(d)[0].Name, withShownKey(d).Key[0].Name, d.Key[0].Name}
		if want := []string{c.alone, c.inEntry, c.stored}; !slices.Equal(got, want) {
			t.Errorf("%s beside %s: got %q, want %q", c.kind, c.field, got, want)
		}
	}
}
