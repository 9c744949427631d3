package epochs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/weirstream/weir/connectors"
)

// header stands before the spool in a checkpoint.
type header struct {
	Version uint8
	// Epoch is that of the spooled rows. Marked is the epoch of the last marker known to be committed.
	Epoch, Marked uint64
	Size          int64
}

const stateVersion = 1

// readHeader returns nil if there is no state, or only the empty state of a sink that wrote through.
func readHeader(state io.Reader) (*header, error) {
	if state == nil {
		return nil, nil
	}
	var stored header
	switch err := binary.Read(state, binary.BigEndian, &stored); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil || stored.Version != stateVersion:
		return nil, errors.New("the checkpoint was written by another kind of sink; restore the sink's options, or start over with --fresh")
	}
	return &stored, nil
}

// CheckDrained is for the Open of a sink that writes through. It refuses a
// checkpoint in which an exactly-once sink left rows, which would be lost.
func CheckDrained(state io.Reader) error {
	stored, err := readHeader(state)
	if stored != nil && stored.Size > 0 {
		return errors.New("the checkpoint holds rows that wait for an exactly-once commit; run the job as it was and stop it cleanly before you change its guarantee")
	}
	return err
}

// claim fences earlier writers, commits the checkpoint's rows if they are
// missing, and leaves a marker in this process's name. From then on a missing
// marker is known to be lost, and an earlier process can tell that it was replaced.
func (s *sink) claim(ctx context.Context, stored *header) error {
	tx := s.transaction(0)
	if stored != nil {
		tx.Next.Epoch = stored.Epoch
	}
	defer s.prepared.reset()
	return s.commit(ctx, tx, func() (done bool, err error) {
		if tx.Previous, err = s.target.Fence(ctx); err != nil || tx.Previous == tx.Next {
			return true, err
		}
		// A successor that claims the state after this check also fences after the Fence above.
		if err := s.env.StillOwner(ctx); err != nil {
			return false, err
		}
		if stored == nil {
			if tx.Previous.Epoch > 0 && tx.Previous.Run != s.env.Run && s.env.Durable && !s.env.Fresh && !s.env.RolledBack {
				s.env.Log.Warn("this job has written here before, but has no checkpoint: what it reads again, it writes again", "sink", s.target.Info().Identity)
			}
			return false, nil
		}
		replay, err := s.mustReplay(*stored, tx.Previous)
		if err == nil && !replay {
			s.prepared.reset()
		}
		return false, err
	})
}

// mustReplay reports whether the checkpoint's rows are missing from the target.
func (s *sink) mustReplay(stored header, found Marker) (bool, error) {
	var doubt error
	switch {
	case found == Marker{} && stored.Size == 0:
		s.env.Log.Warn("the commit marker is gone; the checkpoint has no rows that wait for a commit, so the job goes on", "sink", s.target.Info().Identity)
		return false, nil
	case found == Marker{}:
		doubt = errors.New("the commit marker has expired or was deleted, so the checkpoint's last rows may or may not have been written")
	case found.Run != s.env.Run:
		doubt = fmt.Errorf("%w: another run of this job has written here since", connectors.ErrAhead)
	case found.Epoch > stored.Epoch:
		doubt = fmt.Errorf("%w: rows are committed up to epoch %d, but the checkpoint is of epoch %d, so going on would write rows twice", connectors.ErrAhead, found.Epoch, stored.Epoch)
	case found.Epoch < stored.Marked:
		doubt = fmt.Errorf("epoch %d was committed, but the marker is back at epoch %d: the server has lost rows, as after a restore", stored.Marked, found.Epoch)
	default:
		return found.Epoch < stored.Epoch, nil
	}
	if s.options.OnLostMarker == "fail" {
		return false, fmt.Errorf("%w; start over with --fresh, or go on from the checkpoint with %s set to replay (write its last rows, perhaps twice) or skip (leave them out)", doubt, lostMarkerOption)
	}
	s.env.Log.Warn(doubt.Error(), "sink", s.target.Info().Identity, lostMarkerOption, s.options.OnLostMarker)
	return s.options.OnLostMarker == "replay", nil
}
