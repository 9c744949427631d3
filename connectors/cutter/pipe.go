package cutter

import (
	"context"
	"io"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/tableformat"
)

// Pipe returns the source for a stream that can be read only once. Open runs as for [Background].
func Pipe(
	name string, codec *tableformat.Codec, fill tableformat.Fill, open func(context.Context) (io.ReadCloser, error),
) connectors.Source {
	input := func(int64) (Input, error) { return Background(open), nil }
	return &pipe{stream: Stream{Name: name, Codec: codec, Fill: fill, Open: input}}
}

type pipe struct {
	stream    Stream
	cutter    *Cutter
	announced bool
}

func (p *pipe) Info() connectors.SourceInfo {
	return connectors.SourceInfo{
		Identity: p.stream.Name, Guarantee: connectors.NoReplay, Bounded: true, Changelog: p.stream.Codec.Changelog(),
	}
}

func (p *pipe) Open(context.Context, connectors.Env, []connectors.Position) ([]connectors.Position, error) {
	p.cutter = New(p.stream)
	return []connectors.Position{{Partition: p.stream.Name}}, nil
}

func (p *pipe) Read(ctx context.Context) (connectors.Chunk, error) {
	name := p.stream.Name
	if !p.announced {
		p.announced = true
		return connectors.Chunk{Partition: name, Live: []connectors.Partition{{Name: name}}}, nil
	}
	records, size, err := p.cutter.Next(ctx)
	if err != nil {
		return connectors.Chunk{}, err
	}
	progress := []connectors.Position{{Partition: name, Offset: p.cutter.Mark().Offset}}
	return connectors.Chunk{Partition: name, Records: records, Progress: progress, Bytes: size}, nil
}

func (*pipe) Commit(context.Context, []connectors.Position) error { return nil }

func (p *pipe) Close() error {
	if p.cutter == nil {
		return nil
	}
	defer func() { p.cutter = nil }()
	return p.cutter.Close()
}
