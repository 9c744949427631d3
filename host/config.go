package host

import (
	"cmp"
	"log/slog"
	"os"
	"runtime"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/plan"
)

// Config is how to run a plan. Where a field is zero, the plan's own setting applies, and then the default.
type Config struct {
	// Connectors are those that the plan's tables may name.
	Connectors []connectors.Connector
	// Stdin is the file behind the stdin connector, if the job reads it. No output may replace that file.
	Stdin *os.File
	// Name defaults to a digest of the sources and sinks.
	Name string
	// Task names the part of a job that the plan is, where a cluster runs the whole. A task takes its state over
	// from whichever process has it, and Run is the run ID that all tasks share.
	Task, Run string
	// Parallelism defaults to the number of cores.
	Parallelism int

	// State is a folder or an s3:// URL for checkpoints, with StateOptions for the latter. A job that reads a broker
	// defaults to .weir/NAME; any other then keeps none.
	State        string
	StateOptions map[string]string
	// Fresh ignores the checkpoint and starts over.
	Fresh bool
	// CheckpointInterval defaults to a second.
	CheckpointInterval time.Duration
	// MaxState is the most memory that state may take. It defaults to half of [MemoryLimit].
	MaxState int64
	// Drain makes Stop fire the open windows and finish the job.
	Drain bool

	// DeadLetters is where failed records go, as lines of JSON; only its options count. If it is nil, a failed record
	// stops the job, and late records go to LateLetters, or else to dead-letters-NAME.jsonl.
	DeadLetters, LateLetters *plan.Table
	// MaxFailedShare is the share of recent records that may fail before the job stops all the same. It defaults to 0.9.
	MaxFailedShare float64

	// IdleTimeout is when a partition that is caught up stops holding the watermark. It defaults to a minute.
	IdleTimeout time.Duration
	// LookupRefresh is how often a reference table is read again. It defaults to five minutes.
	LookupRefresh time.Duration

	// Check verifies the job, its connections and its state, and changes nothing. The job cannot then be run.
	Check bool
	// Sample keeps the latest results and dead letters for Status.
	Sample bool
	Log    *slog.Logger
}

// maxParallelism is far above the cores of one machine.
const maxParallelism = 1024

// WithDefaults returns the settings that a plan runs with.
func (c Config) WithDefaults(p *plan.Job) Config {
	c.Name = cmp.Or(c.Name, p.Name)
	c.Parallelism = cmp.Or(c.Parallelism, p.Parallelism, runtime.GOMAXPROCS(0))
	c.CheckpointInterval = cmp.Or(c.CheckpointInterval, p.CheckpointInterval, time.Second)
	c.MaxState = cmp.Or(c.MaxState, MemoryLimit()/2)
	c.MaxFailedShare = cmp.Or(c.MaxFailedShare, 0.9)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, p.IdleTimeout, time.Minute)
	c.LookupRefresh = cmp.Or(c.LookupRefresh, 5*time.Minute)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return c
}

// MemoryLimit returns the memory that the process may use: that of its container, or else of the machine.
func MemoryLimit() int64 {
	limit, _ := memlimit.FromSystem()
	if group, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, group)
	}
	return int64(limit)
}
