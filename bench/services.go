package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// useServer starts a server of services/, apart from any that the tests use. One runs at a time.
func (h *harness) useServer(name string) error {
	if h.server == name {
		return nil
	}
	if err := h.stopServer(); err != nil {
		return err
	}
	h.server = name
	return h.services(h.ctx, "up")
}

// stopServer keeps the server's data, so that a topic is filled only once.
func (h *harness) stopServer() error {
	if h.server == "" {
		return nil
	}
	err := h.services(context.WithoutCancel(h.ctx), "stop")
	h.server = ""
	return err
}

func (h *harness) services(ctx context.Context, verb string) error {
	cmd := exec.CommandContext(ctx, "services/"+verb, h.server)
	cmd.Env = append(os.Environ(), "WEIR_SERVICES="+filepath.Join(h.dir, "services"), "WEIR_KAFKA_HEAP=2g")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	return nil
}

// address starts a server and returns the value that it publishes under key.
func (h *harness) address(server, key string) (string, error) {
	if err := h.useServer(server); err != nil {
		return "", err
	}
	env, err := os.ReadFile(filepath.Join(h.dir, "services", "env"))
	if err != nil {
		return "", err
	}
	if value := setting(strings.Split(string(env), "\n"), key); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("services/up %s did not publish %s", server, key)
}
