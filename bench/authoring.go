package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

func authoringCases() []benchCase {
	rust := weirModule("weir-wordcount-rust", "wordcount-rust", english)
	watched := side{name: "weir-sensors-watched", input: readingsJSON, measure: runWatched}
	// Not the side of the case "sensors": a difference this small shows only in runs that take turns.
	unwatched := weirModule("weir-sensors-unwatched", "sensors", readingsJSON)
	return []benchCase{
		{"rust", "authoring", []side{rust, flinkWordCount}, func(m []sample) []figure { return []figure{speedup(viaRust, m[0], m[1], 10)} }},
		{"metrics", "authoring", []side{watched, unwatched}, func(m []sample) []figure {
			return []figure{
				{"Throughput lost to metrics and the page", 100 * (1 - m[0].rate()/m[1].rate()), "%", atMost, 2},
				{"CPU added", 100 * (m[0].cpuPerRecord()/m[1].cpuPerRecord() - 1), "%", untargeted, 0},
			}
		}},
	}
}

// watchedPaths are what Prometheus and an open status page ask for.
var watchedPaths = []string{"/metrics", "/"}

func runWatched(h *harness, t trial) (sample, error) {
	if err := h.cacheModule(t, module("sensors")); err != nil {
		return sample{}, err
	}
	address, err := freeAddress()
	if err != nil {
		return sample{}, err
	}
	ctx, stop := context.WithCancel(h.ctx)
	answered := make(chan int)
	go func() { answered <- watch(ctx, address) }()
	s, err := h.runWeir(t, append(windowedArgs(t, "sensors"), "--http", address)...)
	stop()
	if <-answered == 0 && err == nil {
		err = errors.New("the status server never answered; if the job was very short, raise -scale")
	}
	return withOutput(s, err, t.out)
}

// watch asks for each path twice a second, and returns how many rounds were answered in full.
func watch(ctx context.Context, address string) (rounds int) {
	for ticks := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return rounds
		case <-ticks:
		}
		var err error
		for _, path := range watchedPaths {
			err = errors.Join(err, fetch("http://"+address+path))
		}
		if err == nil {
			rounds++
		}
	}
}

func fetch(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
