// Package filesystem reads and writes files and folders: local, on HDFS or on S3.
package filesystem

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/formats"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
)

// Connector is Flink's filesystem connector.
var Connector = connectors.Connector{
	Name: "filesystem", Schemes: []string{"file", "hdfs", "s3", "s3a", "s3p"}, FromURL: fromURL,
	Metadata: metadata, Formatted: true, NewSource: newSource, NewSink: newSink,
}

var metadata = map[string]*record.Type{
	"file.path":              record.Of(record.String),
	"file.name":              record.Of(record.String),
	"file.size":              record.Of(record.Int64),
	"file.modification-time": {Kind: record.TimestampLTZ, Precision: 3},
}

func fromURL(u *url.URL) (map[string]string, error) {
	values := map[string]string{"path": u.Scheme + "://" + u.Host + u.Path}
	if u.Opaque != "" {
		values["path"] = u.Opaque
	}
	switch password, _ := u.User.Password(); {
	case u.User == nil:
	case u.Scheme == "hdfs":
		values["hdfs.user"] = u.User.Username()
	default:
		values["s3.access-key"], values["s3.secret-key"] = u.User.Username(), password
	}
	return values, nil
}

// FormatOf returns the format that a path's extension names, as in a.csv or a.csv.gz, or for a local folder that of
// its first file. It returns "" if there is none.
func FormatOf(path string) string {
	format := formatOfName(path)
	if info, err := os.Stat(path); format == "" && err == nil && info.IsDir() {
		_ = walk(context.Background(), storage.Local(path), "", func(e storage.Entry) error {
			if format = formatOfName(e.Name); format != "" {
				return filepath.SkipAll
			}
			return nil
		})
	}
	return format
}

func formatOfName(name string) string {
	if compressionOf(name) != nil {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return formats.ByExtension(name)
}

// The values of sink.mode.
const (
	modeParts  = "parts"
	modeFile   = "file"
	modeAppend = "append"
)

// The values of sink.existing-parts.
const (
	existingRefuse    = "refuse"
	existingAppend    = "append"
	existingOverwrite = "overwrite"
)

// config has the options of both directions, since one table may be read and written.
type config struct {
	location   string
	store      storage.Store
	partitions partitioning

	// settle is how long a watched file must stay as it is before it counts as complete.
	monitor, settle time.Duration
	pattern         *regexp.Regexp

	mode, existing       string
	partSize             int64
	rollover, inactivity time.Duration
}

func readConfig(t *plan.Table, opts options.Set) (*config, error) {
	c := &config{
		location: opts.Required("path"),
		monitor:  opts.Duration("source.monitor-interval", 0),
		settle:   opts.Duration("source.settle-time", time.Minute),
		pattern: options.Parse(opts, "source.path.regex-pattern", nil, func(s string) (*regexp.Regexp, error) {
			return regexp.Compile("^(?:" + s + ")$")
		}),
		mode:       opts.OneOf("sink.mode", "auto", modeParts, modeFile, modeAppend),
		existing:   opts.OneOf("sink.existing-parts", existingRefuse, existingAppend, existingOverwrite),
		partSize:   opts.Size("sink.rolling-policy.file-size", 128<<20),
		rollover:   opts.Duration("sink.rolling-policy.rollover-interval", 30*time.Minute),
		inactivity: opts.Duration("sink.rolling-policy.inactivity-interval", 30*time.Minute),
	}
	if c.monitor == 0 && opts.Has("source.monitor-interval") {
		opts.Failf("source.monitor-interval", "must be above zero")
	}
	// Parts span checkpoints and have one writer, so there are no small files to compact or writers to shuffle for.
	opts.Accept("sink.parallelism", "sink.rolling-policy.check-interval", "sink.shuffle-by-partition.enable",
		"auto-compaction", "compaction.file-size", "source.report-statistics")
	for _, name := range opts.Names() {
		if strings.HasPrefix(name, "sink.partition-commit.") || strings.HasPrefix(name, "partition.time-extractor.") {
			opts.Failf(name, "weir does not commit partitions: it writes no _SUCCESS file and tells no metastore; remove the option")
		}
	}
	if err := opts.Err(); err != nil {
		return nil, err
	}
	var err error
	if c.store, err = storage.New(c.location, opts); err != nil {
		opts.Failf("path", "%v", err)
		return nil, opts.Err()
	}
	if c.monitor == 0 || strings.HasPrefix(c.identity(), "s3:") { // An object appears whole.
		c.settle = 0
	}
	if c.partitions, err = newPartitioning(t, opts); err != nil {
		return nil, err
	}
	return c, opts.Err()
}

// holds reports whether a column is in the files themselves.
func (c *config) holds(column plan.Column) bool {
	return metadata[column.Metadata] == nil && !slices.Contains(c.partitions.names, column.Name)
}

// identity is the path as it was given, so that a job's folder can move together with its state.
func (c *config) identity() string {
	if local, ok := c.store.(storage.Local); ok {
		return filepath.Clean(string(local))
	}
	return c.store.Path("")
}

// localKind tells what a local path is. Info needs to know that before Open.
func (c *config) localKind() (folder, stream bool) {
	local, ok := c.store.(storage.Local)
	if !ok {
		return false, false
	}
	path := c.identity()
	if strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") {
		return false, true // even if the shell has redirected it to a file
	}
	entry, _ := local.Stat(context.Background(), "")
	return entry.Folder, entry.Stream
}

func hidden(name string) bool {
	base := filepath.Base(name)
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_")
}

// maxDepth stops a link that leads back to its own folder.
const maxDepth = 32

// walk visits the files below a folder that are not hidden, in name order.
func walk(ctx context.Context, store storage.Store, folder string, visit func(storage.Entry) error) error {
	if strings.Count(folder, "/") >= maxDepth {
		return fmt.Errorf("%s is over %d folders deep; look for a link that leads back up", store.Path(folder), maxDepth)
	}
	entries, err := store.List(ctx, folder)
	for _, e := range entries {
		switch {
		case err != nil, hidden(e.Name) && (!e.Folder || !strings.Contains(filepath.Base(e.Name), "=")):
		case e.Folder:
			err = walk(ctx, store, e.Name, visit)
		default:
			err = visit(e)
		}
	}
	return err
}
