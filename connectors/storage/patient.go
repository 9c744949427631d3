package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/weirstream/weir/connectors/retry"
)

// Patient returns a store that waits out the faults that pass, for as long as a call's context lasts.
// Its Write may call fill more than once. A store that is not patient fails within seconds.
func Patient(store Store, log *slog.Logger) Store {
	if _, local := store.(Local); local {
		return store
	}
	return &patient{store, retry.Policy{Log: log}}
}

type patient struct {
	Store
	policy retry.Policy
}

func (p *patient) do(ctx context.Context, verb, name string, attempt func() error) error {
	return p.policy.Do(ctx, verb+" "+p.Path(name), attempt)
}

func (p *patient) Stat(ctx context.Context, name string) (entry Entry, err error) {
	err = p.do(ctx, "looking for", name, func() error { entry, err = p.Store.Stat(ctx, name); return err })
	return entry, err
}

func (p *patient) List(ctx context.Context, folder string) (entries []Entry, err error) {
	err = p.do(ctx, "listing", folder, func() error { entries, err = p.Store.List(ctx, folder); return err })
	return entries, err
}

func (p *patient) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	return p.do(ctx, "writing", name, func() error { return p.Store.Write(ctx, name, fill) })
}

func (p *patient) Remove(ctx context.Context, name string) error {
	return p.do(ctx, "removing", name, func() error { return p.Store.Remove(ctx, name) })
}

func (p *patient) Load(ctx context.Context, name string) (data []byte, version Version, err error) {
	err = p.do(ctx, "reading", name, func() error { data, version, err = p.Store.Load(ctx, name); return err })
	return data, version, err
}

func (p *patient) Swap(ctx context.Context, name string, old Version, data []byte) (version Version, err error) {
	attempts := 0
	err = p.do(ctx, "writing", name, func() error { attempts++; version, err = p.Store.Swap(ctx, name, old, data); return err })
	if errors.Is(err, ErrChanged) && attempts > 1 {
		// The other writer may be an attempt of ours whose answer was lost.
		if stored, version, err := p.Load(ctx, name); err != nil || bytes.Equal(stored, data) {
			return version, err
		}
	}
	return version, err
}

func (p *patient) Open(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	r := &resumingReader{ctx: ctx, store: p, name: name, offset: offset}
	return r, p.do(ctx, "reading", name, r.open)
}

// resumingReader opens its file again where a read broke off.
type resumingReader struct {
	ctx    context.Context
	store  *patient
	name   string
	offset int64
	file   io.ReadCloser
	// identity is that of the content that was first opened.
	identity string
}

// identified is a reader that can tell one content of its file from another.
type identified interface{ identity() string }

func (r *resumingReader) open() error {
	if r.file != nil {
		return nil
	}
	file, err := r.store.Store.Open(r.ctx, r.name, r.offset)
	if err != nil {
		return err
	}
	if f, ok := file.(identified); ok {
		if r.identity != "" && r.identity != f.identity() {
			return errors.Join(fmt.Errorf("%s was replaced while it was being read", r.store.Path(r.name)), file.Close())
		}
		r.identity = f.identity()
	}
	r.file = file
	return nil
}

func (r *resumingReader) Read(p []byte) (n int, err error) {
	err = r.store.do(r.ctx, "reading", r.name, func() error {
		if err := r.open(); err != nil {
			return err
		}
		n, err = r.file.Read(p)
		r.offset += int64(n)
		if retry.IsTransient(err) {
			if _ = r.Close(); n > 0 {
				return nil
			}
		}
		return err
	})
	return n, err
}

func (r *resumingReader) Close() error {
	file := r.file
	if r.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
