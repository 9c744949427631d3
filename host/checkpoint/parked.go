package checkpoint

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/weirstream/weir/connectors/storage"
)

// A parked letter's name has the run, the epoch of the barrier before it, a digest, and its number among the letters
// that are the same. No store can make that write depend on the manifest, so an owner that was fenced may still make
// it. With such a name, it is the file that the successor has for the same row, or else is seen to be out of date.
var parkedName = regexp.MustCompile(`^(.*)-(\d+)-[0-9a-f]{32}-\d+\.letter$`)

// Parked is a dead letter that arose after its epoch's checkpoint, when a sink refused a spooled row. The store keeps
// it until a later checkpoint has it.
type Parked struct {
	Name   string
	Letter []byte
}

// Park stores a letter, after Claim or Begin. It fails if another process has taken over, which may not have seen
// the letter, so the sink must leave the row to that one. It is safe for concurrent use.
func (s *Store) Park(ctx context.Context, letter []byte) (Parked, error) {
	p := Parked{Name: s.nameFor(letter), Letter: letter}
	if err := s.files.Write(ctx, p.Name, storage.Bytes(letter)); err != nil || s.lock != nil {
		return p, err
	}
	return p, s.StillOwner(ctx)
}

func (s *Store) nameFor(letter []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	digest := sha256.Sum256(letter)
	stem := fmt.Sprintf("%s-%d-%x", s.run, s.epoch, digest[:16])
	for ; ; s.repeats[stem]++ {
		if name := fmt.Sprintf("%s-%d.letter", stem, s.repeats[stem]); !s.inherited[name] {
			s.repeats[stem]++
			return name
		}
	}
}

// enter makes m's barrier the one that letters are parked after.
func (s *Store) enter(m *Manifest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run, s.epoch, s.repeats = m.Run, m.Epoch, map[string]int{}
}

// parked returns the letters that earlier processes left, and that m does not have.
func (s *Store) parked(ctx context.Context, m *Manifest) ([]Parked, error) {
	entries, err := s.files.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var parked []Parked
	s.inherited = map[string]bool{}
	spent := m.spentLetters()
	for _, e := range entries {
		if parkedName.MatchString(e.Name) && !spent(e.Name) {
			letter, _, err := s.files.Load(ctx, e.Name)
			if err != nil {
				return nil, err
			}
			parked, s.inherited[e.Name] = append(parked, Parked{Name: e.Name, Letter: letter}), true
		}
	}
	return parked, nil
}

// spentLetters returns a test for the files of letters that m or an earlier checkpoint has, or that are another run's.
func (m *Manifest) spentLetters() func(name string) bool {
	unparked := map[string]bool{}
	for _, name := range m.Unparked {
		unparked[name] = true
	}
	return func(name string) bool {
		parts := parkedName.FindStringSubmatch(name)
		if parts == nil {
			return false
		}
		epoch, _ := strconv.ParseUint(parts[2], 10, 64) // It is a number.
		return parts[1] != m.Run || epoch < m.Epoch || unparked[name]
	}
}
