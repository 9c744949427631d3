// Package mysql reads and writes tables of MySQL and MariaDB, as the connector jdbc.
package mysql

import (
	"errors"
	"net/url"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/epochs"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
)

// Connector reads a table once, and appends to one or upserts into it.
var Connector = connectors.Connector{
	Name: "jdbc", Schemes: []string{"mysql", "mariadb"}, FromURL: fromURL,
	NewSource: func(table *plan.Table, set options.Set) (connectors.Source, error) {
		s, err := readSettings(table, set)
		if err != nil {
			return nil, err
		}
		return &source{settings: s}, nil
	},
	NewSink: func(table *plan.Table, set options.Set) (connectors.Sink, error) {
		s, err := readSettings(table, set)
		switch {
		case err != nil:
			return nil, err
		case s.exactlyOnce:
			return epochs.New(&committer{writer: newWriter(s)}, s.epochs), nil
		}
		return &throughSink{writer: newWriter(s)}, nil
	},
}

func fromURL(address *url.URL) (map[string]string, error) {
	path := strings.Split(strings.Trim(address.EscapedPath(), "/"), "/")
	if address.Host == "" || len(path) > 2 || path[0] == "" {
		return nil, errors.New("a MySQL URL is mysql://USER:PASSWORD@HOST/DATABASE/TABLE; percent-encode any of / ? # @ % in its parts")
	}
	values := map[string]string{"url": "jdbc:mysql://" + address.Host + "/" + path[0]}
	if len(path) == 2 {
		values["table-name"], _ = url.PathUnescape(path[1]) // EscapedPath is well formed.
	}
	if address.User != nil {
		values["username"] = address.User.Username()
	}
	if password, ok := address.User.Password(); ok {
		values["password"] = password
	}
	return values, nil
}
