package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/report"
)

// checkOwnFiles keeps what is written outside of any sink off the files that the job reads. --summary and
// --cpu-profile are easily taken for switches.
func (o *Options) checkOwnFiles() error {
	from, _, _ := strings.Cut(o.Spec.From, "?")
	isRead := func(written os.FileInfo) bool {
		return written.Mode().IsRegular() && slices.ContainsFunc([]string{from, o.Spec.Script, o.Spec.Tables, o.Spec.ConfigFile}, func(path string) bool {
			read, err := os.Stat(path)
			return err == nil && os.SameFile(read, written)
		})
	}
	if stdout, err := os.Stdout.Stat(); err == nil && isRead(stdout) {
		return errors.New("standard output goes to a file that the job reads; redirect it to another")
	}
	for _, path := range []string{o.SummaryFile, o.CPUProfile} {
		if written, err := os.Stat(path); err == nil && (isRead(written) || filepath.Ext(path) == ".wasm") {
			return fmt.Errorf("--summary and --cpu-profile take a file to write, and %s would be replaced; name another", path)
		}
	}
	return nil
}

func (o *Options) profile(work func() error) error {
	if o.CPUProfile == "" {
		return work()
	}
	f, err := os.Create(o.CPUProfile)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := pprof.StartCPUProfile(f); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}

func (o *Options) writeSummary(s host.Status) error {
	if o.SummaryFile == "" {
		return nil
	}
	data, err := json.Marshal(report.Total(s))
	if err != nil {
		return err
	}
	return os.WriteFile(o.SummaryFile, append(data, '\n'), 0o644)
}
