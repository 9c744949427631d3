package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/connectors"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/plan"
)

// target is a connector with its options.
type target struct {
	connector connectors.Connector
	options   map[string]string
}

var (
	urlStart  = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.:-]*)://`)
	assigning = regexp.MustCompile(`^([\pL_][\pL\pN_.-]*)=(.+)$`)
	reference = regexp.MustCompile(`\$\{(env|file):[^}]+\}`)
)

// splitName takes NAME=TARGET apart. A path that has such a start can be written ./NAME=REST.
func splitName(s string) (name, rest string) {
	if parts := assigning.FindStringSubmatch(s); parts != nil {
		return parts[1], parts[2]
	}
	return "", s
}

// parseTarget reads anything but a table's name. Dash is the connector that "-" stands for.
func (l *loader) parseTarget(text, dash string) (target, error) {
	place, query, _ := strings.Cut(text, "?")
	if _, err := os.Lstat(text); err == nil {
		place, query = text, ""
	}
	t := target{options: map[string]string{}}
	var err error
	if place == "-" {
		place = dash
	}
	if scheme := urlStart.FindStringSubmatch(place); scheme != nil {
		t, err = l.parseURL(place, strings.ToLower(scheme[1]))
	} else if c, ok := l.connectorNamed(place); ok {
		t.connector = c
	} else if place == "" {
		err = errors.New("the target is empty; give -, a path or a URL")
	} else if err = l.refuseNearTable(place); err == nil {
		t.connector, t.options["path"] = filesystem.Connector, place
	}
	if err != nil {
		return t, err
	}
	t.options["connector"] = t.connector.Name
	// A format in the config file goes before a guess.
	for _, option := range []string{"format", "value.format"} {
		if format, ok := l.settings[option]; ok && t.connector.Formatted && (option == "format" || t.connector.FromConfig != nil) {
			t.options[option] = format
		}
	}
	return t, addQuery(t.options, query)
}

func (s *Spec) connectorNamed(name string) (connectors.Connector, bool) {
	i := slices.IndexFunc(s.Connectors, func(c connectors.Connector) bool { return c.Name == name })
	if i < 0 {
		return connectors.Connector{}, false
	}
	return s.Connectors[i], true
}

func (s *Spec) parseURL(text, scheme string) (target, error) {
	i := slices.IndexFunc(s.Connectors, func(c connectors.Connector) bool { return slices.Contains(c.Schemes, scheme) })
	if i < 0 {
		var known []string
		for _, c := range s.Connectors {
			known = append(known, c.Schemes...)
		}
		return target{}, fmt.Errorf("weir has no connector for %s://; it has %s", scheme, strings.Join(known, ", "))
	}
	// A ${...} is no part of a URL's grammar, so it is set aside and put back into the options, which expand it.
	var aside []string
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		aside = append(aside, fmt.Sprintf("weir-reference-%d-", len(aside)), ref)
		return aside[len(aside)-2]
	})
	u, err := parseHosts(text)
	if err != nil {
		// The error would repeat the URL, password and all.
		return target{}, fmt.Errorf("the %s:// URL is malformed; percent-encode any of / ? # @ %% in its user or password", scheme)
	}
	t := target{connector: s.Connectors[i]}
	if t.options, err = t.connector.FromURL(u); err != nil {
		return t, err
	}
	putBack := strings.NewReplacer(aside...)
	for name, value := range t.options {
		t.options[name] = putBack.Replace(value)
	}
	return t, nil
}

// parseHosts is url.Parse for a URL that may list several hosts, as Kafka's do.
func parseHosts(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	authority, path, hasPath := strings.Cut(rest, "/")
	at := strings.LastIndex(authority, "@") + 1
	first, _, _ := strings.Cut(authority[at:], ",")
	if hasPath {
		path = "/" + path
	}
	u, err := url.Parse(scheme + "://" + authority[:at] + first + path)
	if err == nil {
		u.Host = authority[at:]
	}
	return u, err
}

// SplitLocation takes the options off a state location that is a URL.
func SplitLocation(text string) (location string, options map[string]string, err error) {
	if !urlStart.MatchString(text) {
		return text, nil, nil
	}
	location, query, _ := strings.Cut(text, "?")
	options = map[string]string{}
	return location, options, addQuery(options, query)
}

// addQuery does not use url.ParseQuery, which refuses the semicolons of Flink's lists and reads + as a space.
func addQuery(options map[string]string, query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		value, err := url.PathUnescape(value)
		if err != nil {
			return fmt.Errorf("option %q: a %% in its value must be written %%25", name)
		}
		options[name] = value
	}
	return nil
}

// formatOption is the option that names the format of a target's records.
func (t target) formatOption() string {
	if _, ok := t.options["value.format"]; ok {
		return "value.format"
	}
	return "format"
}

// chooseFormat settles the format: the flag's, the target's own, that of the path's extension, or else fallback.
func (t target) chooseFormat(flag, fallback string) string {
	if !t.connector.Formatted {
		return ""
	}
	option := t.formatOption()
	t.options[option] = cmp.Or(flag, t.options[option], filesystem.FormatOf(t.options["path"]), fallback)
	return t.options[option]
}

func (t target) table(columns []plan.Column) *plan.Table {
	return &plan.Table{Options: maps.Clone(t.options), Columns: columns, Module: true}
}

func (l *loader) lettersTable() (*plan.Table, error) {
	t, err := l.parseTarget(l.Spec.DeadLetters, "stdout")
	if err != nil {
		return nil, err
	}
	t.chooseFormat("text", "")
	path, _ := strings.CutSuffix(t.options["path"], "/")
	if stat, err := os.Stat(path); path == t.options["path"] && path != "" && !urlStart.MatchString(path) && (err != nil || !stat.IsDir()) {
		t.options["sink.mode"] = cmp.Or(t.options["sink.mode"], "append")
	} else if t.connector.Name == filesystem.Connector.Name {
		t.options["sink.existing-parts"] = cmp.Or(t.options["sink.existing-parts"], "append")
	}
	return t.table(nil), nil
}
