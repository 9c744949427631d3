package shuffle

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/record"
)

// sender is what a receiver knows of one task before it.
type sender struct {
	name string
	standing
}

// standing is the part that checkpoints keep.
type standing struct {
	watermark int64
	flags     flags
	// pledge is how far the others had come at this one's last report.
	pledge int64
}

// senders are numbered from 0. One that has not been heard yet holds the watermark at the start of time.
type senders []*sender

const senderName = "sender %d"

func (all *senders) grow(count int) (grown bool) {
	grown = count > len(*all)
	for i := len(*all); i < count; i++ {
		*all = append(*all, &sender{fmt.Sprintf(senderName, i), standing{watermark: record.StartOfTime, pledge: record.StartOfTime}})
	}
	return grown
}

// hear applies a report.
//
// The obvious way, to leave an idle sender out of the watermark, fails when that sender dies: records pile up in its
// partition, the others move on, and what it then reads is late. So it always holds the watermark, and each of its
// reports releases that as far as the others had come at its previous one. The sender has found its input empty
// since that one was committed, and so after they had come so far. No clocks of two machines are compared.
func (all senders) hear(from *sender, report header) {
	if from.flags.has(ended) {
		return
	}
	from.watermark, from.flags = max(from.watermark, report.watermark), report.flags&(idle|caughtUp|ended)
	if from.flags.has(idle) {
		from.watermark = max(from.watermark, from.pledge)
	}
	from.pledge = all.reached()
}

// reached returns the watermark that one machine would have: the least of the active senders', or else the greatest.
func (all senders) reached() int64 {
	least, greatest := record.EndOfTime, record.StartOfTime
	for _, s := range all {
		if greatest = max(greatest, s.watermark); !s.flags.has(idle | ended) {
			least = min(least, s.watermark)
		}
	}
	return min(least, greatest)
}

func (all senders) allEnded() bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(s *sender) bool { return !s.flags.has(ended) })
}

func (all senders) live(topicCaughtUp bool) []connectors.Partition {
	live := make([]connectors.Partition, 0, len(all))
	for _, s := range all {
		if !s.flags.has(ended) {
			live = append(live, connectors.Partition{Name: s.name, CaughtUp: topicCaughtUp && s.flags.has(caughtUp)})
		}
	}
	return live
}

// position stores the sender's standing: the watermark as the offset, and the rest as the note.
func (s *sender) position() connectors.Position {
	return connectors.Position{Partition: s.name, Offset: s.watermark, Note: fmt.Sprint(s.flags, s.pledge)}
}

func (all senders) positions() (positions []connectors.Position) {
	for _, s := range all {
		positions = append(positions, s.position())
	}
	return positions
}

func (all *senders) restore(p connectors.Position) error {
	var index uint16
	stored := standing{watermark: p.Offset}
	if _, err := fmt.Sscanf(p.Partition+" "+p.Note, senderName+" %d %d", &index, &stored.flags, &stored.pledge); err != nil {
		return fmt.Errorf("the checkpoint's position %q is not a shuffle's: %w", p.Partition, err)
	}
	all.grow(int(index) + 1)
	(*all)[index].standing = stored
	return nil
}
