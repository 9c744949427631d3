package checkpoint_test

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/host/checkpoint"
	"github.com/weirstream/weir/internal/weirtest"
)

// owner is a process on a shared folder.
type owner struct {
	*checkpoint.Store
	t        *testing.T
	manifest checkpoint.Manifest
	// inherited has the letters that it found, sorted.
	inherited []string
}

func claim(t *testing.T, folder string) *owner {
	o := &owner{Store: checkpoint.NewStore(storage.Local(folder)), t: t, manifest: checkpoint.Manifest{Run: "RUN"}}
	weirtest.Must(t, o.Lock(true))
	m, err := o.Load(t.Context())
	if weirtest.Must(t, err); m == nil {
		o.commit()
		return o
	}
	o.manifest = *m
	parked, err := o.Claim(t.Context(), m)
	weirtest.Must(t, err)
	for _, p := range parked {
		o.inherited = append(o.inherited, string(p.Letter))
	}
	slices.Sort(o.inherited)
	return o
}

func (o *owner) begin() *checkpoint.Draft {
	o.manifest.Epoch++
	return o.Begin("", &o.manifest)
}

func (o *owner) commit() { weirtest.Must(o.t, o.begin().Commit(o.t.Context(), &o.manifest)) }

func (o *owner) park(letter string) string {
	parked, err := o.Park(o.t.Context(), []byte(letter))
	weirtest.Must(o.t, err)
	return parked.Name
}

func TestAParkedLetterThatACheckpointHasIsNotWrittenAgain(t *testing.T) {
	folder := t.TempDir()
	o := claim(t, folder)
	draft := o.begin()
	o.manifest.Unparked = []string{o.park("taken")}
	weirtest.Must(t, draft.Commit(t.Context(), &o.manifest))
	// A kill came before the file was removed.
	weirtest.Must(t, storage.Local(folder).Write(t.Context(), o.manifest.Unparked[0], storage.Bytes([]byte("taken"))))
	o.park("waiting")
	weirtest.Same(t, claim(t, folder).inherited, "waiting")
}

func TestLettersThatAreTheSameAreAllKept(t *testing.T) {
	folder := t.TempDir()
	first := claim(t, folder)
	first.park("a")
	first.park("a")
	claim(t, folder).park("a")
	weirtest.Same(t, claim(t, folder).inherited, "a", "a", "a")
}

// Both owners commit the same epoch, and the sink refuses the same rows.
func TestAFencedOwnerAddsNoLetter(t *testing.T) {
	folder := t.TempDir()
	fenced, successor := claim(t, folder), claim(t, folder)
	parkLate := func(letter string) {
		_, err := fenced.Park(t.Context(), []byte(letter))
		weirtest.Fails(t, err, "has taken over")
	}
	successor.park("a")
	successor.park("b")
	parkLate("a")
	successor = claim(t, folder)
	weirtest.Same(t, successor.inherited, "a", "b")
	successor.commit()
	parkLate("b")
	weirtest.Same(t, claim(t, folder).inherited)
}
