package storage

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	// stallTimeout is how long a server may be silent in the middle of a request.
	stallTimeout = 20 * time.Second
)

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails when nothing moves in either direction, however long a transfer takes.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// remoteReader reads a remote file whose size is known, so that a broken connection never passes for its end.
type remoteReader struct {
	io.ReadCloser
	left    int64
	content string
	explain func(error) error
}

func (r *remoteReader) identity() string { return r.content }

func (r *remoteReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, io.EOF
	}
	n, err := r.ReadCloser.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); r.left == 0 || err == nil {
		return n, nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection broke in the middle of the file")
	}
	return n, r.explain(err)
}

// load is Load for a store whose readers know their content.
func load(ctx context.Context, store Store, name string) ([]byte, Version, error) {
	file, err := store.Open(ctx, name, 0)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return data, Version(file.(identified).identity()), err
}

// sorted puts a listing in the order that a local folder has, whatever the server's.
func sorted(entries []Entry) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
