package checkpoint

import (
	"context"
	"crypto/rand"

	"github.com/weirstream/weir/connectors/storage"
)

const parkedSuffix = ".letter"

// Parked is a dead letter that arose after its epoch's checkpoint, when a sink refused a spooled row. The store keeps
// it until a later checkpoint has it.
type Parked struct {
	Name   string
	Letter []byte
}

// Park stores a letter. It is safe for concurrent use.
func (s *Store) Park(ctx context.Context, letter []byte) (Parked, error) {
	p := Parked{Name: rand.Text() + parkedSuffix, Letter: letter}
	return p, s.files.Write(ctx, p.Name, storage.Bytes(letter))
}

// Parked returns the letters that an earlier process left. Claim has removed those that the checkpoint has.
func (s *Store) Parked(ctx context.Context) ([]Parked, error) {
	entries, err := s.files.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var parked []Parked
	for _, e := range entries {
		if parkedName.MatchString(e.Name) {
			letter, _, err := s.files.Load(ctx, e.Name)
			if err != nil {
				return nil, err
			}
			parked = append(parked, Parked{Name: e.Name, Letter: letter})
		}
	}
	return parked, nil
}

func (m *Manifest) unparked() map[string]bool {
	names := map[string]bool{}
	for _, name := range m.Unparked {
		names[name] = true
	}
	return names
}
