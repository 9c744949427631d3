package record

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Digits are read and written eight at a time, as the bytes of a word with the first in the lowest bits.
const (
	lowBits = 0x0101010101010101
	zeros   = lowBits * '0'
)

// These are variables because a constant this wide costs an instruction at each use.
var (
	zeroBytes, nibbles, tenAndUp, highBits uint64 = zeros, lowBits * 0x0f, lowBits * (0x80 - 10), lowBits * 0x80
	evenBytes, evenPairs, joinFours        uint64 = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 10000<<32 + 1
)

// EightDigits returns the value of a word of digits. It joins neighbours into pairs, fours and then all eight, with one
// multiplication for each round.
func EightDigits(w uint64) int64 {
	w = (digitPairs(w) & evenBytes) * (100<<16 + 1) >> 16
	return int64((w & evenPairs) * joinFours >> 32)
}

// digitPairs gives each byte the value of its digit and the next.
func digitPairs(w uint64) uint64 { return (w & nibbles) * (10<<8 + 1) >> 8 }

// NonDigits returns the high bit of each byte that is not 0 to 9. Only the first is exact: a carry may mark later ones.
func NonDigits(w uint64) uint64 { return (w ^ zeroBytes + tenAndUp | w) & highBits }

// fourDigits has the digits of each number, as bytes of 0 to 9.
var fourDigits = func() (all [10000]uint32) {
	for n := range uint32(len(all)) {
		all[n] = n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24
	}
	return all
}()

// spreadDigits is the reverse of EightDigits, but gives bytes of 0 to 9.
func spreadDigits(n uint32) uint64 {
	return uint64(fourDigits[n/10000]) | uint64(fourDigits[n%10000])<<32
}

// PaddedDigits spells a number below 100 million as eight digits.
func PaddedDigits(n uint32) uint64 { return spreadDigits(n) | zeroBytes }

// ShortDigits spells such a number with no zeros before it, and returns how many digits it has.
func ShortDigits(n uint32) (digits uint64, count int) {
	digits = spreadDigits(n)
	skipped := bits.TrailingZeros64(digits|1<<56) & 56
	return (digits | zeroBytes) >> skipped, 8 - skipped>>3
}

// appendWord appends the first n bytes of w.
func appendWord(dst []byte, w uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, w)[:len(dst)+n]
}

// AppendInt is strconv.AppendInt in base 10, with no branch on the number's length within eight digits.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n) >= 1e16 {
		return strconv.AppendInt(dst, n, 10)
	}
	head := uint64(n)
	if n >= 1e8 {
		head /= 1e8
	}
	digits, count := ShortDigits(uint32(head))
	if dst = appendWord(dst, digits, count); n >= 1e8 {
		dst = appendWord(dst, PaddedDigits(uint32(uint64(n)%1e8)), 8)
	}
	return dst
}

// significant returns how many of a word of spread digits come before the zeros that end it.
func significant(digits uint64) int { return (bits.Len64(digits) + 7) >> 3 }
