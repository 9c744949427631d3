// Package status serves a running job over HTTP, read-only: a page for people, metrics for Prometheus, and probes.
package status

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/host"
)

// Server answers from the moment that it listens, so that a long restore is healthy though not yet ready.
type Server struct {
	listener net.Listener
	http     *http.Server
	tasks    atomic.Pointer[func() []host.Status]
	history  history

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Listen starts a server. An address that is only a port binds loopback.
func Listen(address string, log *slog.Logger) (*Server, error) {
	if port := strings.TrimPrefix(address, ":"); !strings.Contains(port, ":") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give a free port such as 8081, or HOST:PORT", err)
	}
	s := &Server{listener: listener}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", s.page)
	routes.Handle("GET /metrics", metricsHandler(s.now))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", s.ready)
	s.http = &http.Server{
		Handler: routes, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(func() { s.history.follow(ctx, s.now) })
	s.running.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the status server has stopped", "cause", err)
		}
	})
	return s, nil
}

// URL is where the page is.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" }

// Watch makes the server ready. Tasks returns the job, or the tasks that this process has in a cluster.
func (s *Server) Watch(tasks func() []host.Status) { s.tasks.Store(&tasks) }

// Close stops the server.
func (s *Server) Close() error {
	s.stop()
	defer s.running.Wait()
	return s.http.Close()
}

func (s *Server) now() []host.Status {
	if tasks := s.tasks.Load(); tasks != nil {
		return (*tasks)()
	}
	return nil
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	if s.tasks.Load() == nil {
		http.Error(w, "the job is starting", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// isLocal reports whether a request may see records. The Host header rules out a web page that has pointed its own name
// at this machine, and the last test a proxy that runs here for callers elsewhere.
func isLocal(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	name := (&url.URL{Host: r.Host}).Hostname()
	named, _ := netip.ParseAddr(name)
	return peer.Addr().IsLoopback() && (named.IsLoopback() || strings.EqualFold(name, "localhost")) &&
		r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") == ""
}
