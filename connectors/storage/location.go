package storage

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/plan/options"
)

// New returns the store at a location: a local path, or a file, hdfs or s3 URL. It does no I/O.
func New(location string, opts options.Set) (Store, error) {
	scheme, rest, _ := strings.Cut(location, ":")
	if !strings.HasPrefix(rest, "/") || strings.Contains(scheme, "/") {
		scheme, rest = "", location
	}
	// As in Flink, the path is taken as it is written: % and # are ordinary characters in a name.
	authority, path := "", rest
	if after, ok := strings.CutPrefix(rest, "//"); ok && scheme != "" {
		authority, path, _ = strings.Cut(after, "/")
		path = "/" + path
	}
	if scheme != "" && (strings.Contains(authority, "@") || strings.HasPrefix(scheme, "s3") && strings.Contains(authority, ":")) {
		return nil, fmt.Errorf("give the user or keys of the %s URL as options, so that they are not shown with the path", scheme)
	}
	switch strings.ToLower(scheme) {
	case "", "file":
		if authority != "" && authority != "localhost" {
			return nil, fmt.Errorf("a file URL has three slashes before an absolute path, as in file:///%s%s", authority, path)
		}
		if path == "" {
			return nil, errors.New("the path is empty")
		}
		// A table that is pointed at a local file keeps the options of its production path.
		for _, name := range opts.Names() {
			if strings.HasPrefix(name, "s3.") || strings.HasPrefix(name, "hdfs.") {
				opts.Accept(name)
			}
		}
		return Local(path), nil
	case "s3", "s3a", "s3p":
		return newS3(authority, strings.Trim(path, "/"), opts)
	case "hdfs":
		return newHDFS(authority, path, opts), nil
	}
	return nil, fmt.Errorf("weir has no file system called %q; it has file, hdfs and s3", scheme)
}
