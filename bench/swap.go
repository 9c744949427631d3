package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// swap feeds a running word count a line each millisecond, swaps in a module that weir has never
// compiled, and watches from outside for the longest gap between two results.
func swap(h *harness, t trial) (sample, error) {
	code, err := os.ReadFile(module("wordcount"))
	if err != nil {
		return sample{}, err
	}
	path := t.path("job.wasm")
	if err := writeFile(path, code); err != nil {
		return sample{}, err
	}
	var stdin io.WriteCloser
	var stdout io.Reader
	p, err := h.startWeir(t, []string{"run", path, "--window", "none", "--to", "print"}, func(p *process) (err error) {
		if stdin, err = p.StdinPipe(); err == nil {
			stdout, err = p.StdoutPipe()
		}
		return err
	})
	if err != nil {
		return sample{}, err
	}
	gap, watchErr := watchSwap(p, stdin, bufio.NewReader(stdout), func() error {
		return errors.Join(writeFile(path, withUniqueSection(code)), p.Process.Signal(syscall.SIGHUP))
	})
	stdin.Close()
	s, err := finishWeir(p, t)
	if err := errors.Join(watchErr, err); err != nil {
		return s, err
	}
	if s.Extra["swap_pause_seconds"] == 0 {
		return s, fmt.Errorf("the module was not swapped:\n%s", p.stderr.String())
	}
	s.Records, s.Extra["gap_seconds"], s.Extra[notThroughput] = s.Extra["records_in"], gap.Seconds(), 1
	return s, nil
}

// watchSwap checks, as it goes, that the count carries on through the swap.
func watchSwap(p *process, in io.Writer, out *bufio.Reader, request func() error) (gap time.Duration, err error) {
	const linesBefore, linesAfter, patience = 200, 500, time.Minute
	last, remaining := time.Now(), linesAfter
	for count := 1; remaining > 0 && time.Since(p.started) < patience; count++ {
		fmt.Fprintln(in, "weir")
		result, _ := out.ReadString('\n')
		if want := fmt.Sprintf("(weir,%d)\n", count); result != want {
			return 0, fmt.Errorf("got the result %q, not %q", result, want)
		}
		if count > linesBefore {
			gap = max(gap, time.Since(last))
		}
		last = time.Now()
		if count == linesBefore {
			if err := request(); err != nil {
				return 0, err
			}
		}
		if strings.Contains(p.stderr.String(), "swapped") {
			remaining--
		}
		time.Sleep(time.Millisecond)
	}
	return gap, nil
}

// withUniqueSection appends a custom section with a random name, which no cache has seen.
func withUniqueSection(wasm []byte) []byte {
	name := rand.Text()
	return append(append(wasm, 0, byte(len(name)+1), byte(len(name))), name...)
}
