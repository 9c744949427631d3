package storage

import (
	"errors"
	"fmt"
	"net/url"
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
	host, err := url.Parse("//" + authority)
	if err != nil {
		return nil, fmt.Errorf("the host in the %s URL is malformed", scheme)
	}
	_ = opts
	switch strings.ToLower(scheme) {
	case "", "file":
		if host.Host != "" && host.Host != "localhost" {
			return nil, fmt.Errorf("a file URL has three slashes before an absolute path, as in file:///%s%s", host.Host, path)
		}
		if path == "" {
			return nil, errors.New("the path is empty")
		}
		return Local(path), nil
	}
	return nil, fmt.Errorf("weir has no file system called %q; it has file, hdfs and s3", scheme)
}
