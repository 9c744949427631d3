// Command bench measures bin/weir against its peers. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

func allCases() []benchCase {
	return slices.Concat(coreCases(), stateCases(), sqlCases(), nexmarkCases(), shapeCases(), kafkaCases(), clusterCases(), []benchCase{mysqlCase(), rabbitMQCase()}, authoringCases())
}

func main() {
	log.SetFlags(log.Ltime)
	h := &harness{}
	flag.IntVar(&h.runs, "runs", 3, "runs of weir in each case; 0 takes the saved results")
	flag.IntVar(&h.peerRuns, "peer-runs", 3, "runs of the peer in each case; 0 takes the saved results")
	flag.Float64Var(&h.scale, "scale", 1, "multiplies the size of every input")
	flag.StringVar(&h.dir, "dir", ".bench", "`folder` for inputs, outputs and saved results")
	flag.StringVar(&h.out, "out", "/dev/shm", "`folder` for the results of jobs from file to file; in memory, so that the disk is not what is measured")
	flag.StringVar(&h.peerSettings, "peer", "", "`settings` that replace the peer's own, such as 'api=sql parallelism.default=1 -Xmx4g'")
	flag.BoolVar(&h.profile, "profile", false, "write weir's CPU profiles to the folder profiles under -dir")
	flag.BoolVar(&h.verbose, "v", false, "print each command")
	prepare := flag.Bool("prepare", false, "only generate the inputs and build the peers")
	page := flag.String("update", "", "replace the tables in this Markdown `page`")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	h.ctx = ctx
	err := run(h, flag.Args(), *prepare, *page)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	out := flag.CommandLine.Output()
	fmt.Fprint(out, "Usage, after make: go run ./bench [flags] [CASE or GROUP...]\n")
	group := ""
	for _, c := range allCases() {
		if c.group != group {
			group = c.group
			fmt.Fprintf(out, "\n  %-10s", group+":")
		}
		fmt.Fprint(out, " ", c.name)
	}
	fmt.Fprint(out, "\n\n")
	flag.PrintDefaults()
}

func run(h *harness, names []string, prepare bool, page string) (err error) {
	cases, err := selectCases(allCases(), names)
	if err != nil {
		return err
	}
	if h.dir, err = filepath.Abs(h.dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.stopServer()) }()
	if prepare {
		return h.prepare(cases)
	}
	// A case that fails does not cost the figures of the others.
	var results []result
	var failures []error
	for i, c := range cases {
		if i > 0 && c.group != cases[i-1].group {
			failures = append(failures, h.stopServer())
		}
		r, err := h.runCase(c)
		if h.ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			log.Printf("%s failed: %v", c.name, err)
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
			continue
		}
		results = append(results, r)
	}
	return errors.Join(append(failures, publish(results, h.dir, page))...)
}

func selectCases(all []benchCase, names []string) ([]benchCase, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(c benchCase) bool { return c.name == name || c.group == name }) {
			return nil, fmt.Errorf("no case or group is called %q; -help lists them", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(c benchCase) bool {
		return len(names) > 0 && !slices.Contains(names, c.name) && !slices.Contains(names, c.group)
	}), nil
}
