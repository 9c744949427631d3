package servicetest

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

// Relay stands between weir and a server, so that one test's outage is not every test's.
type Relay struct {
	// Address is the relay's own, on loopback.
	Address string
	server  string
	watch   Watch

	mu       sync.Mutex
	refusing bool
	conns    []net.Conn
}

// Watch sees what a client sends before the server does. If it has the client cut off, deliver says whether the server
// still gets those bytes.
type Watch func(sent []byte) (cut, deliver bool)

// NewRelay relays to a server's HOST:PORT until the test ends. Watch may be nil.
func NewRelay(t testing.TB, server string, watch Watch) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	weirtest.Must(t, err)
	r := &Relay{Address: listener.Addr().String(), server: server, watch: watch}
	t.Cleanup(func() { listener.Close(); r.Cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client)
		}
	}()
	return r
}

func (r *Relay) admit(client net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.refusing {
		r.conns = append(r.conns, client)
	}
	return !r.refusing
}

func (r *Relay) carry(client net.Conn) {
	defer client.Close()
	if !r.admit(client) {
		return
	}
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
		close(answered)
	}()
	for buffer := make([]byte, 64<<10); ; {
		size, err := client.Read(buffer)
		if err != nil {
			return
		}
		var cut, deliver bool
		if r.watch != nil {
			cut, deliver = r.watch(buffer[:size])
		}
		if cut {
			if client.Close(); deliver {
				_, _ = server.Write(buffer[:size])
				<-answered
			}
			return
		}
		_, _ = server.Write(buffer[:size])
	}
}

// Refuse turns new connections away, or stops doing so.
func (r *Relay) Refuse(refusing bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = refusing
}

// Cut closes every connection, and refuses new ones until mend is called.
func (r *Relay) Cut() (mend func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.refusing, r.conns = true, nil
	return func() { r.Refuse(false) }
}
