package rabbitmq

import (
	"bufio"
	"net"
	"sync"
	"time"
)

const socketBufferSize = 64 << 10

// transport is the socket under the AMQP client. Left to itself, the client makes a system call for each message that
// it publishes, sets a deadline for each frame that it reads, and reads on however much it holds.
type transport struct {
	// conn is socket, or TLS over it.
	conn, socket net.Conn
	// silence is how long the broker may say nothing.
	silence time.Duration
	// awaitRoom, if set, blocks while enough has been read.
	awaitRoom func()

	in *bufio.Reader
	// greeting is the start of what the broker first sent, and readErr what ended the reading.
	readMu   sync.Mutex
	greeting []byte
	readErr  error

	writeMu sync.Mutex
	out     *bufio.Writer
	corked  bool
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func newTransport(conn, socket net.Conn, silence time.Duration, awaitRoom func()) *transport {
	t := &transport{conn: conn, socket: socket, silence: silence, awaitRoom: awaitRoom, out: bufio.NewWriterSize(conn, socketBufferSize)}
	t.in = bufio.NewReaderSize(readerFunc(t.receive), socketBufferSize)
	return t
}

func (t *transport) Read(p []byte) (int, error) { return t.in.Read(p) }

func (t *transport) receive(p []byte) (int, error) {
	if t.awaitRoom != nil {
		t.awaitRoom()
	}
	_ = t.conn.SetReadDeadline(time.Now().Add(t.silence)) // It fails only if Read will.
	n, err := t.conn.Read(p)
	t.readMu.Lock()
	defer t.readMu.Unlock()
	if len(t.greeting) == 0 {
		t.greeting = append(t.greeting, p[:min(n, 4)]...)
	}
	if t.readErr = err; err != nil {
		_ = t.Close() // The client cannot shut down while a write hangs.
	}
	return n, err
}

func (t *transport) heard() (greeting []byte, readErr error) {
	t.readMu.Lock()
	defer t.readMu.Unlock()
	return t.greeting, t.readErr
}

func (t *transport) Write(p []byte) (int, error) {
	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	n, err := t.out.Write(p)
	if err == nil && !t.corked {
		err = t.out.Flush()
	}
	return n, err
}

// gather sends what write writes in as few packets as may be. Write must not wait for an answer.
func (t *transport) gather(write func() error) error {
	t.writeMu.Lock()
	t.corked = true
	t.writeMu.Unlock()
	err := write()
	t.writeMu.Lock()
	defer t.writeMu.Unlock()
	t.corked = false
	if flushErr := t.out.Flush(); err == nil {
		return flushErr
	}
	return err
}

// Close never blocks, and ends any Read or Write that does.
func (t *transport) Close() error { return t.socket.Close() }
