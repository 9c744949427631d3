package formats

import (
	"encoding/binary"
	"math/bits"
	"strconv"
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

// wordAt is word with no check at all, for loops that stop at the zero bytes behind a reader's text.
func wordAt(text unsafe.Pointer, i int) uint64 { return *(*uint64)(unsafe.Add(text, i)) }

func byteAt(text unsafe.Pointer, i int) byte { return *(*byte)(unsafe.Add(text, i)) }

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

// maxWordDigits is the most digits that two words hold.
const maxWordDigits = 16

// leadingDigits returns the value of the digits in the first word of a number of count digits, but for any that are
// among its last eight and so belong to a second word.
func leadingDigits(w uint64, count int) int64 { return eightDigits(w << (-8 * count & 63)) }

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

// appendInt is strconv.AppendInt, at eight digits a time and with no branch on the number's length within them.
func appendInt(dst []byte, n int64) []byte {
	if uint64(n) >= 1e16 {
		return strconv.AppendInt(dst, n, 10)
	}
	head := uint64(n)
	if n >= 1e8 {
		head /= 1e8
	}
	digits := spreadDigits(head)
	zeros := firstMark(digits | 1<<56)
	dst = binary.LittleEndian.AppendUint64(dst, (digits|lowBits*'0')>>(8*zeros&63))
	if dst = dst[:len(dst)-zeros]; n >= 1e8 {
		dst = binary.LittleEndian.AppendUint64(dst, spreadDigits(uint64(n)%1e8)|lowBits*'0')
	}
	return dst
}

// spreadDigits is the reverse of eightDigits. It divides all parts at once, by multiplying with reciprocals.
func spreadDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := high | (fours-100*high)<<16
	high = pairs * 103 >> 10 & 0x000f000f000f000f
	return high | (pairs-10*high)<<8
}
