package formats

import (
	"math/bits"
	"unsafe"

	"github.com/weirstream/weir/record"
)

// The scanners look at eight bytes at a time. A test of a word returns marks: the high bit of each byte that passes.
// Only the first mark is exact, since a borrow or carry may mark bytes after it.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// word returns the eight bytes from i on, the first in the lowest bits. It has one bounds check, where
// binary.LittleEndian has three; all machines that weir builds for are little-endian.
func word(b []byte, i int) uint64 {
	_ = b[i+7]
	return *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))
}

// wordAt is word with no check at all, for loops that stop at the zero bytes behind a reader's text.
func wordAt(text unsafe.Pointer, i int) uint64 { return *(*uint64)(unsafe.Add(text, i)) }

func byteAt(text unsafe.Pointer, i int) byte { return *(*byte)(unsafe.Add(text, i)) }

// firstMark returns the position of the first marked byte, or 8.
func firstMark(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// repeated returns a word of eight c.
func repeated(c byte) uint64 { return lowBits * uint64(c) }

// markEqual marks the bytes that are the same in w and in a word of one repeated ASCII character.
func markEqual(w, ascii uint64) uint64 { return (w ^ ascii + minus1) &^ w & marked }

// markSpecial marks what a JSON string cannot hold as it is: quotes, backslashes and control characters.
func markSpecial(w uint64) uint64 {
	return (w ^ bytesOf2 + minus0x21 | (w ^ backslashes + minus1)) &^ w & marked
}

// markQuoteOrControl is markSpecial for ASCII with no backslash. Flipping one bit puts the quote next to the control
// characters, so that one subtraction finds both.
func markQuoteOrControl(w uint64) uint64 { return (w ^ bytesOf2 + minus0x21) & marked }

// These are variables because a constant this wide costs an instruction at each use.
var bytesOf2, minus0x21, backslashes, minus1, marked = repeated(2), -repeated(0x21), repeated('\\'), -repeated(1), repeated(0x80)

// maxWordDigits is the most digits that two words hold.
const maxWordDigits = 16

// leadingDigits returns the value of the digits in the first word of a number of count digits, but for any that are
// among its last eight and so belong to a second word.
func leadingDigits(w uint64, count int) int64 { return record.EightDigits(w << (-8 * count & 63)) }

// digitsValue returns the value of a stretch of text that is up to 16 digits and no more, and otherwise -1.
func digitsValue(text []byte, s record.Span) int64 {
	start, count := int(s.Start), int(s.Len)
	if uint(count-1) >= maxWordDigits || start+maxWordDigits > len(text) {
		return -1
	}
	w := word(text, start)
	n, others := leadingDigits(w, count), record.NonDigits(w)<<(-8*count&63)
	if count > 8 {
		w = word(text, start+count-8)
		n, others = n*1e8+record.EightDigits(w), others|record.NonDigits(w)
	}
	if others != 0 {
		return -1
	}
	return n
}

// wordAtMost is word for text with no padding: past the end it has filler.
func wordAtMost(text []byte, i int, filler byte) uint64 {
	left := len(text) - i
	if left >= 8 {
		return word(text, i)
	}
	var w uint64
	if len(text) >= 8 {
		w = word(text, len(text)-8) >> ((64 - 8*left) & 63)
	} else {
		for j, c := range text[i:] {
			w |= uint64(c) << (8 * j & 63)
		}
	}
	return w | repeated(filler)<<(8*left&63)
}

// digitsEnd returns the end of the digits from i on.
func digitsEnd(text unsafe.Pointer, i int) int {
	for ; ; i += 8 {
		if marks := record.NonDigits(wordAt(text, i)); marks != 0 {
			return i + firstMark(marks)
		}
	}
}
