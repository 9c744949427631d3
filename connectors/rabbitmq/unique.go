package rabbitmq

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// identifier finds a message's unique ID.
type identifier struct {
	of func(*amqp.Delivery) string
	// missing is the fault of a message without one.
	missing error
}

func parseIdentifier(name string) (*identifier, error) {
	id := &identifier{missing: fmt.Errorf("the message has no %s, which source.unique-id needs", name)}
	switch header, isHeader := strings.CutPrefix(name, "header:"); {
	case name == "message-id":
		id.of = func(d *amqp.Delivery) string { return d.MessageId }
	case name == "correlation-id":
		id.of = func(d *amqp.Delivery) string { return d.CorrelationId }
	case isHeader && header != "":
		id.of = func(d *amqp.Delivery) string {
			text, _ := headerText(d.Headers[header]).(string)
			return text
		}
	default:
		return nil, fmt.Errorf("%q is not message-id, correlation-id or header:NAME", name)
	}
	return id, nil
}

// digest is 96 bits of an ID's hash, in base 64.
type digest [16]byte

const digestSize = len(digest{})

// memory holds the latest IDs. Every chunk carries all of them to the checkpoint, as a note. The notes are slices of
// one text that only grows, so a chunk costs no more than its own IDs.
type memory struct {
	limit int
	seen  map[digest]struct{}
	text  *strings.Builder
	// start is where the oldest ID that is still remembered stands in text.
	start int
}

func newMemory(limit int, note string) *memory {
	m := &memory{limit: limit, seen: map[digest]struct{}{}, text: &strings.Builder{}}
	for ; len(note) >= digestSize; note = note[digestSize:] {
		m.add(digest([]byte(note[:digestSize])))
	}
	return m
}

// isNew reports whether an ID is not among the latest, and remembers it.
func (m *memory) isNew(id string) bool {
	var d digest
	sum := sha256.Sum256([]byte(id))
	base64.RawURLEncoding.Encode(d[:], sum[:digestSize/4*3])
	_, seen := m.seen[d]
	if !seen {
		m.add(d)
	}
	return !seen
}

func (m *memory) add(d digest) {
	m.seen[d] = struct{}{}
	m.text.Write(d[:])
	if len(m.seen) > m.limit {
		delete(m.seen, digest([]byte(m.note()[:digestSize])))
		m.start += digestSize
	}
	if m.start > m.limit*digestSize {
		kept := m.note()
		m.text, m.start = &strings.Builder{}, 0
		m.text.WriteString(kept)
	}
}

func (m *memory) note() string { return m.text.String()[m.start:] }
