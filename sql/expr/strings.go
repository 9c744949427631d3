package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Positions and lengths count characters, from 1.

const (
	maxValueSize  = 64 << 20 // as for a record
	maxColumnSize = 1 << 30  // of one batch; spans have 32 bits
)

var (
	errTooLong = fmt.Errorf("the result is longer than the limit of %d MiB", maxValueSize>>20)

	text, maybeText = record.Of(record.String), nullable(record.String)
	integer32       = record.Of(record.Int32)
)

// setData makes the value of row i whatever data has beyond c.out.Data, to which it was appended.
func (c *call) setData(i int, data []byte) {
	start := len(c.out.Data)
	if len(data)-start > maxValueSize || len(data) > maxColumnSize {
		c.fail(i, errTooLong)
		return
	}
	c.out.Data, c.out.Spans[i] = data, record.Span{Start: uint32(start), Len: uint32(len(data) - start)}
}

// setPart makes the value of row i a part of the first argument's, without copying. A kernel uses it or setData, not both.
func (c *call) setPart(i, from, to int) {
	c.out.Data = c.args[0].Data
	c.out.Spans[i] = record.Span{Start: c.args[0].Spans[i].Start + uint32(from), Len: uint32(to - from)}
}

// intOr returns an optional integer argument, kept small enough to add to.
func (c *call) intOr(arg, i, fallback int) int {
	if arg >= len(c.args) {
		return fallback
	}
	return int(min(max(c.args[arg].Ints[i], -1<<40), 1<<40))
}

// advance returns the offset after n characters of s, and how many of the n were missing.
func advance(s []byte, n int) (offset, missing int) {
	for ; n > 0 && offset < len(s); n-- {
		for offset++; offset < len(s) && !utf8.RuneStart(s[offset]); {
			offset++
		}
	}
	return offset, n
}

func charLength(c *call, i int) { c.out.Ints[i] = int64(utf8.RuneCount(c.args[0].Bytes(i))) }

func changeCase(s site) (*Expr, error) {
	first, newCaser := byte('A'), cases.Lower
	if s.name == "UPPER" {
		first, newCaser = 'a', cases.Upper
	}
	return strictStateful(s.name, text, func(*plan.Worker) kernel {
		caser := newCaser(language.Und)
		return eachRow(func(c *call, i int) {
			value := c.args[0].Bytes(i)
			data := append(c.out.Data, value...)
			changed, all := data[len(c.out.Data):], byte(0)
			for at, b := range changed {
				changed[at] = b ^ byte(flag(b-first < 26))<<5
				all |= b
			}
			if all >= utf8.RuneSelf {
				data = append(c.out.Data, caser.Bytes(value)...)
			}
			c.setData(i, data)
		})
	}, s.args...), nil
}

// initCap knows only ASCII letters and digits, like Flink's.
func initCap(c *call, i int) {
	data, inWord := c.out.Data, false
	for _, b := range c.args[0].Bytes(i) {
		letter := b|0x20-'a' < 26
		if letter {
			b = b&^0x20 | byte(flag(inWord))<<5
		}
		data, inWord = append(data, b), letter || b-'0' < 10
	}
	c.setData(i, data)
}

func reverse(c *call, i int) {
	data := c.out.Data
	for value := c.args[0].Bytes(i); len(value) > 0; {
		_, size := utf8.DecodeLastRune(value)
		data, value = append(data, value[len(value)-size:]...), value[:len(value)-size]
	}
	c.setData(i, data)
}

func concat(c *call, i int) {
	data := c.out.Data
	for _, arg := range c.args {
		data = append(data, arg.Bytes(i)...)
	}
	c.setData(i, data)
}

func concatWithSeparator(s site) (*Expr, error) {
	return newCall(s.name, s.args[0].Type, seesNulls, shared(eachRow(func(c *call, i int) {
		if c.args[0].IsNull(i) {
			c.setNull(i)
			return
		}
		data, separator := c.out.Data, []byte(nil)
		for _, arg := range c.args[1:] {
			if !arg.IsNull(i) {
				data, separator = append(append(data, separator...), arg.Bytes(i)...), c.args[0].Bytes(i)
			}
		}
		c.setData(i, data)
	})), s.args...), nil
}

func substring(c *call, i int) {
	value, position, length := c.args[0].Bytes(i), c.intOr(1, i, 1), c.intOr(2, i, maxValueSize)
	skip := max(position-1, 0)
	if position < 0 {
		skip = utf8.RuneCount(value) + position
	}
	if length < 0 {
		c.setNull(i)
	} else if skip >= 0 {
		from, _ := advance(value, skip)
		size, _ := advance(value[from:], length)
		c.setPart(i, from, from+size)
	}
}

func left(c *call, i int) {
	to, _ := advance(c.args[0].Bytes(i), c.intOr(1, i, 0))
	c.setPart(i, 0, to)
}

func right(c *call, i int) {
	value := c.args[0].Bytes(i)
	from, _ := advance(value, utf8.RuneCount(value)-c.intOr(1, i, 0))
	c.setPart(i, from, len(value))
}

func trim(s site) (*Expr, error) {
	leading, trailing := s.name != "RTRIM" && s.unit != "TRAILING", s.name != "LTRIM" && s.unit != "LEADING"
	return strict(s.name, text, eachRow(func(c *call, i int) {
		value, characters, from := c.args[0].Text(i), " ", 0
		if len(c.args) > 1 {
			characters = c.args[1].Text(i)
		}
		if trailing {
			value = strings.TrimRight(value, characters)
		}
		if leading {
			from = len(value) - len(strings.TrimLeft(value, characters))
		}
		c.setPart(i, from, len(value))
	}), s.args...).withDetail(s.unit), nil
}

// locate finds argument needle in the other one of the first two.
func locate(needle int) func(c *call, i int) {
	return func(c *call, i int) {
		value, wanted := c.args[1-needle].Bytes(i), c.args[needle].Bytes(i)
		from, _ := advance(value, c.intOr(2, i, 1)-1)
		if len(wanted) == 0 {
			c.out.Ints[i] = 1
		} else if at := bytes.Index(value[from:], wanted); at >= 0 {
			c.out.Ints[i] = int64(utf8.RuneCount(value[:from+at]) + 1)
		}
	}
}

func textTest(test func(s, part []byte) bool) function {
	return rowFunction("ss", boolean, func(c *call, i int) { c.out.Ints[i] = flag(test(c.args[0].Bytes(i), c.args[1].Bytes(i))) })
}

func replace(c *call, i int) {
	value, old, replacement := c.args[0].Text(i), c.args[1].Text(i), c.args[2].Text(i)
	if strings.Count(value, old)*len(replacement) > maxValueSize {
		c.fail(i, errTooLong)
		return
	}
	c.setData(i, append(c.out.Data, strings.ReplaceAll(value, old, replacement)...))
}

func pad(before bool) func(c *call, i int) {
	return func(c *call, i int) {
		value, length, filler := c.args[0].Bytes(i), c.intOr(1, i, 0), c.args[2].Bytes(i)
		if length < 0 || len(filler) == 0 {
			c.setNull(i)
			return
		}
		if length > maxValueSize {
			c.fail(i, errTooLong)
			return
		}
		end, missing := advance(value, length)
		data := c.out.Data
		if !before {
			data = append(data, value[:end]...)
		}
		for missing > 0 {
			size, rest := advance(filler, missing)
			data, missing = append(data, filler[:size]...), rest
		}
		if before {
			data = append(data, value[:end]...)
		}
		c.setData(i, data)
	}
}

func repeatText(c *call, i int) {
	value, times := c.args[0].Bytes(i), max(c.intOr(1, i, 0), 0)
	if len(value) > 0 && times > maxValueSize/len(value) {
		c.fail(i, errTooLong)
		return
	}
	c.setData(i, append(c.out.Data, bytes.Repeat(value, times)...))
}

// splitIndex counts from 0.
func splitIndex(c *call, i int) {
	value, separator, from := c.args[0].Bytes(i), c.args[1].Bytes(i), 0
	if len(separator) == 0 {
		separator = []byte(" ")
	}
	for index := c.intOr(2, i, 0); index >= 0 && len(value) > 0; index-- {
		part, _, more := bytes.Cut(value[from:], separator)
		if index == 0 {
			c.setPart(i, from, from+len(part))
			return
		}
		if from += len(part) + len(separator); !more {
			break
		}
	}
	c.setNull(i)
}

func md5Of(c *call, i int) {
	sum := md5.Sum(c.args[0].Bytes(i))
	c.setData(i, hex.AppendEncode(c.out.Data, sum[:]))
}

func sha256Of(c *call, i int) {
	sum := sha256.Sum256(c.args[0].Bytes(i))
	c.setData(i, hex.AppendEncode(c.out.Data, sum[:]))
}

func uuid(c *call, i int) {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it cannot fail
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	c.setData(i, fmt.Appendf(c.out.Data, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}
