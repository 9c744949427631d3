// Package checkpoint stores a job's state: one manifest, which is replaced atomically, and the parts that it names.
// docs/checkpoints.md gives the format.
package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/operators"
)

// Version is that of the stored format, the operators' snapshots and the sinks' state included.
const Version = 1

// Manifest is a checkpoint, but for its large parts.
type Manifest struct {
	Job   string    `json:"job"`
	Run   string    `json:"run"`
	Epoch uint64    `json:"epoch"`
	Taken time.Time `json:"taken"`
	// Owner is new for each process, so that taking over a store changes the manifest and fences the last owner.
	Owner string `json:"owner"`
	// Now is the processing time, which must not fall on a resume.
	Now int64 `json:"now"`
	// Finished says that the input ended or the job was drained. Copy says that this was saved to roll back to.
	Finished bool `json:"finished,omitempty"`
	Copy     bool `json:"copy,omitempty"`

	Sources []Source `json:"sources"`
	Clocks  []Clock  `json:"clocks,omitempty"`
	Steps   []Step   `json:"steps,omitempty"`
	Sinks   []Sink   `json:"sinks"`
	// Letters is the sink of the dead letters. LettersPending says that this epoch has some.
	Letters        Sink `json:"dead_letters"`
	LettersPending bool `json:"dead_letters_pending,omitempty"`
	// Unparked names the parked letters that are among those, whose files a kill may have left.
	Unparked []string `json:"unparked,omitempty"`
}

// Source is how far a source has been read.
type Source struct {
	Step      string                `json:"step"`
	Identity  string                `json:"identity"`
	Positions []connectors.Position `json:"positions"`
	Ended     bool                  `json:"ended,omitempty"`
}

// Clock is the state of a step that assigns event time.
type Clock struct {
	Step string `json:"step"`
	// Field says where the time comes from.
	Field      string           `json:"field"`
	Watermark  int64            `json:"watermark"`
	Partitions map[string]int64 `json:"partitions,omitempty"`
}

// Step is the state of a keyed step.
type Step struct {
	Step        string                `json:"step"`
	Description operators.Description `json:"description"`
	EventTime   bool                  `json:"event_time"`
	// Rows is the number of rows that the step has taken.
	Rows    int64  `json:"rows"`
	Entries int64  `json:"entries"`
	Timers  int64  `json:"timers"`
	Shards  []Part `json:"shards"`
}

// Sink is what a sink needs in order to commit the checkpoint's epoch.
type Sink struct {
	Step     string `json:"step"`
	Identity string `json:"identity"`
	Run      string `json:"run"`
	State    Part   `json:"state"`
}

// Part is a run of bytes: in the manifest if it is small, else in a file beside it.
type Part struct {
	Inline   []byte `json:"inline,omitempty"`
	File     string `json:"file,omitempty"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32c,omitempty"`
}

// Parts returns every part of the checkpoint.
func (m *Manifest) Parts() []Part {
	parts := []Part{m.Letters.State}
	for _, s := range m.Steps {
		parts = append(parts, s.Shards...)
	}
	for _, s := range m.Sinks {
		parts = append(parts, s.State)
	}
	return parts
}

// Size returns the bytes in all parts.
func (m *Manifest) Size() (size int64) {
	for _, p := range m.Parts() {
		size += p.Size
	}
	return size
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const firstLine = "weir checkpoint %d crc32c %08x\n"

func (m *Manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	body = append(body, '\n')
	return append(fmt.Appendf(nil, firstLine, Version, crc32.Checksum(body, castagnoli)), body...), err
}

func decode(path string, data []byte) (*Manifest, error) {
	var version int
	var checksum uint32
	if _, err := fmt.Fscanf(bytes.NewReader(data), firstLine, &version, &checksum); err != nil {
		return nil, damaged(path, "it does not start as a weir checkpoint does")
	}
	if version != Version {
		return nil, fmt.Errorf("%s has format version %d, and this weir reads version %d; use the weir that wrote it, or a newer one",
			path, version, Version)
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	if crc32.Checksum(body, castagnoli) != checksum {
		return nil, damaged(path, "its checksum does not match")
	}
	var m Manifest
	if err := json.Unmarshal(body, &m); err != nil {
		return nil, damaged(path, err.Error())
	}
	return &m, nil
}

func damaged(path, cause string) error {
	return fmt.Errorf("the checkpoint is damaged: %s: %s; use a saved copy, or --fresh to start over", path, cause)
}
