package wasm

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/sys"

	"github.com/weirstream/weir/host/wasm/meter"
	"github.com/weirstream/weir/plan/options"
)

// fault is the failure of a batch. The first line of its message is the cause, and the rest is detail.
type fault struct {
	message string
	// unit is the row or event of the batch that seems to be at fault. It only saves a search.
	unit int
	// doubtful says that a new instance might not fail.
	doubtful bool
}

const unknown = -1

func (f *fault) Error() string { return f.message }

func abort(format string, args ...any) {
	panic(&fault{message: fmt.Sprintf(format, args...), unit: unknown})
}

func (in *instance) outOfMemory() string {
	return fmt.Sprintf("the module ran out of its %s of memory; make it keep less, or raise --max-module-memory", options.FormatSize(in.config.Limits.Memory))
}

// explain describes a trap by its cause, the module's last words and its stack.
func (in *instance) explain(trap error) *fault {
	const shownLines, shownFrames = 24, 12
	cause, stack, _ := strings.Cut(trap.Error(), "\nwasm stack trace:\n")
	words := lines(in.stderr.take())
	own, stopped := errors.AsType[*fault](trap)
	exit, exited := errors.AsType[*sys.ExitError](trap)
	switch verdict := slices.IndexFunc(words, isVerdict); {
	case in.starved:
		cause = in.outOfMemory()
	case verdict >= 0:
		cause = "the module crashed: " + words[verdict]
	case stopped:
		cause, _, _ = strings.Cut(own.message, "\n")
	case exited:
		cause = fmt.Sprintf("the module exited with status %d", exit.ExitCode())
	default:
		cause = "the module crashed: " + strings.TrimPrefix(cause, "wasm error: ")
	}
	if frames := ownFrames(words); len(frames) > 0 {
		words, stack = frames, ""
	}
	message := append([]string{cause}, words[:min(len(words), shownLines)]...)
	frames := slices.DeleteFunc(lines(stack), func(frame string) bool { return strings.Contains(frame, meter.FramePrefix) })
	for _, frame := range frames[:min(len(frames), shownFrames)] {
		if end := strings.LastIndex(frame, "(i"); end > 0 {
			frame = frame[:end]
		}
		message = append(message, "\tat "+strings.TrimLeft(frame, "\t."))
	}
	return &fault{message: printable(strings.Join(message, "\n")), unit: in.position()}
}

// isVerdict recognises the line in which Go's runtime says why it gives up.
func isVerdict(line string) bool {
	return strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "panic: ")
}

// ownFrames picks the module's own functions out of a traceback by Go's runtime, in which they come after pages of the runtime's.
func ownFrames(traceback []string) (frames []string) {
	for i := 1; i < len(traceback); i++ {
		call, place := traceback[i-1], strings.Fields(traceback[i])
		open := strings.LastIndexByte(call, '(')
		if open > 0 && !strings.HasPrefix(call, "runtime.") && len(place) > 0 && traceback[i][0] == '\t' && strings.Contains(place[0], ".go:") {
			frames = append(frames, fmt.Sprintf("\tat %s (%s)", call[:open], path.Base(place[0])))
		}
	}
	return slices.Compact(frames)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// printable bounds a module's text, and keeps it from steering the user's terminal.
func printable(text string) string {
	const longest = 8 << 10
	if len(text) > longest {
		text = text[:longest] + cutNote(len(text)-longest)
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r >= 0x7f && r < 0xa0 {
			return '\uFFFD'
		}
		return r
	}, text)
}

// splitter cuts work into batches, so that what fails is one unit, and fails alone.
type splitter struct {
	*guest
	// size is that of the next batch. It falls at a fault, and then doubles, so that many faults cost linear time.
	size int
}

// work is made of units. try does all of those from from up to to, or none, and failed disposes of one that cannot be done.
type work interface {
	try(from, to int) error
	failed(unit int, cause *fault) error
}

// advance gets past at least one unit and at most most, and returns the next.
func (s *splitter) advance(w work, from, end, most int) (next int, err error) {
	if s.size == 0 {
		s.size = most
	}
	for located := false; ; {
		n := min(s.size, most, end-from)
		s.crowded = n > 1
		err := w.try(from, from+n)
		f, isFault := errors.AsType[*fault](err)
		switch {
		case !isFault:
			if located {
				s.size = 1
			} else if s.light && n == s.size {
				s.size *= 2
			}
			return from + n, err
		case n == 1 && f.doubtful:
		case n == 1:
			return from + 1, w.failed(from, f)
		case f.unit >= 0 && f.unit < n:
			s.size, located = max(f.unit, 1), true
		default:
			s.size, located = n/2, false
		}
	}
}
