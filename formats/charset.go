package formats

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// recoded is a format in another encoding than UTF-8. It converts record by record, so that offsets in files and the
// bytes of dead letters stay those of the input.
type recoded struct {
	Format
	charset  string
	encoding encoding.Encoding
}

// withCharset applies the option "charset" to f.
func withCharset(f Format, spec Spec) Format {
	charset := spec.Options.String("charset", "UTF-8")
	if strings.EqualFold(strings.ReplaceAll(charset, "-", ""), "UTF8") || f.ContentType() == binaryContent {
		return f
	}
	e, err := ianaindex.IANA.Encoding(charset)
	if err != nil || e == nil {
		spec.Options.Failf("charset", "%q is not an encoding that weir knows, such as UTF-8, windows-1252, ISO-8859-1 or GBK", charset)
		return f
	}
	return recoded{f, charset, e}
}

// checkLines refuses an encoding whose line end is not the one byte that files are cut at.
func (f recoded) checkLines() error {
	if end, _ := f.encoding.NewEncoder().String("\n"); end != "\n" {
		return fmt.Errorf("%s works for messages only; a file must be UTF-8, or in an encoding that extends ASCII", f.charset)
	}
	return nil
}

func (f recoded) Start(head []byte, atEOF bool) (Format, int, error) {
	if err := f.checkLines(); err != nil {
		return nil, 0, err
	}
	if skip, ready, err := startOfText(head, atEOF); !ready {
		return nil, 0, err
	} else if skip > 0 {
		return nil, 0, fmt.Errorf("the file starts with the mark of UTF-8, but the charset is set to %s", f.charset)
	}
	text, err := f.encoding.NewDecoder().Bytes(head)
	if err != nil {
		return nil, 0, err
	}
	inner, skipped, err := f.Format.Start(text, atEOF)
	if inner == nil {
		return nil, 0, err
	}
	skip := 0
	for range bytes.Lines(text[:skipped]) {
		skip = min(indexFrom(head, skip, '\n')+1, len(head))
	}
	f.Format = inner
	return f, skip, nil
}

func (f recoded) Header() []byte {
	header, _ := encoding.ReplaceUnsupported(f.encoding.NewEncoder()).Bytes(f.Format.Header())
	return header
}

func (f recoded) NewDecoder() Decoder {
	return &recodingDecoder{Decoder: f.Format.NewDecoder(), charset: f.charset, convert: f.encoding.NewDecoder()}
}

type recodingDecoder struct {
	Decoder
	charset string
	convert *encoding.Decoder
	text    []byte
	records []record.Span
}

func (d *recodingDecoder) Decode(data []byte, records []record.Span, fail plan.Fail) (*record.Batch, error) {
	d.text, d.records = d.text[:0], d.records[:0]
	var broken map[int]bool
	for index, s := range records {
		start := len(d.text)
		text, _, err := transform.Append(d.convert, d.text, bytesOf(data, s))
		// The library replaces what it cannot convert. A byte that is not UTF-8 makes the record fail in its turn.
		if err != nil || bytes.ContainsRune(text[start:], utf8.RuneError) {
			if text = append(text[:start], 0xff); broken == nil {
				broken = map[int]bool{}
			}
			broken[index] = true
		}
		d.text, d.records = text, append(d.records, span(start, len(text)))
	}
	return d.Decoder.Decode(d.text, d.records, func(index int, cause error) error {
		if broken[index] {
			_, divert := errors.AsType[plan.Divert](cause)
			if cause = fmt.Errorf("the record has bytes that are not %s", d.charset); divert {
				cause = plan.Divert{Cause: cause}
			}
		}
		return fail(index, cause)
	})
}

func (f recoded) NewEncoder() Encoder {
	return &recodingEncoder{inner: f.Format.NewEncoder().(rowEncoder), format: f, convert: f.encoding.NewEncoder()}
}

type recodingEncoder struct {
	inner   rowEncoder
	format  recoded
	convert *encoding.Encoder
	text    []byte
}

func (e *recodingEncoder) Encode(data []byte, records []record.Span, b *record.Batch, lines bool, fail plan.Fail) ([]byte, []record.Span, error) {
	if err := e.format.checkLines(); lines && err != nil {
		return data, records, err
	}
	return rowEncoder(e.appendRow).Encode(data, records, b, lines, fail)
}

func (e *recodingEncoder) appendRow(data []byte, b *record.Batch, row int) (_ []byte, err error) {
	if e.text, err = e.inner(e.text[:0], b, row); err != nil {
		return nil, err
	}
	if data, _, err = transform.Append(e.convert, data, e.text); err != nil {
		return nil, fmt.Errorf("%s has a character that %s lacks", record.Quote(e.text), e.format.charset)
	}
	return data, nil
}
