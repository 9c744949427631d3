package filesystem

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// compression is a kind of compressed file.
type compression struct {
	// open is nil for a kind that is known only in order to be refused, and newWriter for one that is only read.
	open      func(io.Reader) (io.ReadCloser, error)
	newWriter func() compressor
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

var gzipped = &compression{
	open:      func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	newWriter: func() compressor { return gzip.NewWriter(nil) },
}

var zstandard = &compression{
	open: func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	},
	newWriter: func() compressor {
		// It fails only on wrong options.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		return encoder
	},
}

var compressions = map[string]*compression{
	".gz": gzipped, ".gzip": gzipped, ".zst": zstandard, ".zstd": zstandard,
	".bz2": {open: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	".xz":  {}, ".zip": {}, ".lz4": {}, ".snappy": {}, ".deflate": {}, ".tgz": {},
}

// compressionOf returns the compression that a file's extension names, or nil.
func compressionOf(name string) *compression { return compressions[strings.ToLower(path.Ext(name))] }

// decompress takes over a file, which is closed with the result.
func (c *compression) decompress(file io.ReadCloser) (io.ReadCloser, error) {
	if c == nil {
		return file, nil
	}
	if c.open == nil {
		return nil, errors.Join(errors.New("weir reads gzip, zstd and bzip2; unpack this file first"), file.Close())
	}
	r, err := c.open(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return decompressed{r, file}, nil
}

type decompressed struct {
	io.ReadCloser
	file io.Closer
}

func (d decompressed) Close() error {
	_ = d.ReadCloser.Close() // It repeats the error of the last Read.
	return d.file.Close()
}

// packer compresses each batch by itself, so that workers share the work. Both gzip and zstd read such frames in a
// row as one stream.
type packer struct {
	writer compressor
	frame  bytes.Buffer
}

// pack returns data as a frame that is valid until the next call, or as it is if there is no compression.
func (p *packer) pack(c *compression, data []byte) ([]byte, error) {
	if c == nil {
		return data, nil
	}
	if p.writer == nil {
		p.writer = c.newWriter()
	}
	p.frame.Reset()
	p.writer.Reset(&p.frame)
	_, err := p.writer.Write(data)
	err = errors.Join(err, p.writer.Close())
	return p.frame.Bytes(), err
}
