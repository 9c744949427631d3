package formats

import (
	"math/bits"
	"unsafe"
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

// firstMark returns the position of the first marked byte, or 8.
func firstMark(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// repeated returns a word of eight c.
func repeated(c byte) uint64 { return lowBits * uint64(c) }

// markEqual marks the bytes that are the same in w and in a word of one repeated ASCII character.
func markEqual(w, ascii uint64) uint64 { return (w ^ ascii - lowBits) &^ w & highBits }

// markSpecial marks what a JSON string cannot hold as it is: quotes, backslashes and control characters.
// Flipping one bit puts the quote next to the control characters, so that one subtraction finds both.
func markSpecial(w uint64) uint64 {
	return ((w ^ lowBits*2 - lowBits*0x21) | (w ^ lowBits*'\\' - lowBits)) &^ w & highBits
}

// markNonDigits marks all but 0 to 9.
func markNonDigits(w uint64) uint64 {
	w ^= lowBits * '0'
	return (w + lowBits*(0x80-10) | w) & highBits
}

// skipDigits returns the end of the digits from i on.
func skipDigits(text []byte, i int) int {
	for {
		if marks := markNonDigits(word(text, i)); marks != 0 {
			return i + firstMark(marks)
		}
		i += 8
	}
}

// maxWordDigits is the most digits that digitsValue takes.
const maxWordDigits = 16

// digitsValue returns the number that count digits from i on spell.
func digitsValue(text []byte, i, count int) int64 {
	if count <= 8 {
		return eightDigits(word(text, i) << ((64 - 8*count) & 63))
	}
	return eightDigits(word(text, i)<<((128-8*count)&63))*1e8 + eightDigits(word(text, i+count-8))
}

// eightDigits joins neighbours into pairs, fours and then all eight, with one multiplication for each round.
func eightDigits(w uint64) int64 {
	w = (w & (lowBits * 0x0f)) * (10<<8 + 1) >> 8
	w = (w & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return int64((w & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32)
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
