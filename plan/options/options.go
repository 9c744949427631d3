// Package options reads the one map of options that configures a connector and its formats.
// A URL's query, a WITH clause and a properties file are three spellings of that map.
package options

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Set is a map of options that remembers which names were asked for, so that any other is an error.
// Getters never fail: read all that you know, then call Err. A Set is not safe for concurrent use.
type Set struct {
	*shared
	prefix string
}

type shared struct {
	values map[string]string
	asked  map[string]bool
	err    error
}

// Error is a fault in one option.
type Error struct {
	Name   string
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("option %q: %s", e.Name, e.Reason) }

// New returns a Set over values.
func New(values map[string]string) Set {
	return Set{shared: &shared{values: values, asked: map[string]bool{}}}
}

// Under returns the options whose names start with prefix, under the rest of their names.
func (s Set) Under(prefix string) Set { return Set{s.shared, s.prefix + prefix} }

var reference = regexp.MustCompile(`\$\{(env|file):([^}]+)\}`)

// Lookup returns an option's value, with each ${env:NAME} and ${file:PATH} replaced, and whether it is set.
func (s Set) Lookup(name string) (string, bool) {
	s.asked[s.prefix+name] = true
	value, ok := s.values[s.prefix+name]
	return reference.ReplaceAllStringFunc(value, func(ref string) string {
		parts := reference.FindStringSubmatch(ref)
		if parts[1] == "env" {
			v, ok := os.LookupEnv(parts[2])
			if !ok {
				s.Failf(name, "the environment variable %s is not set", parts[2])
			}
			return v
		}
		content, err := os.ReadFile(parts[2])
		if err != nil {
			s.Failf(name, "%v", err)
		}
		return strings.TrimRight(string(content), "\r\n")
	}), ok
}

// Has reports whether an option is set.
func (s Set) Has(name string) bool {
	_, ok := s.Lookup(name)
	return ok
}

// String returns an option, or fallback if it is not set.
func (s Set) String(name, fallback string) string {
	if v, ok := s.Lookup(name); ok {
		return v
	}
	return fallback
}

// Required returns an option that must be set.
func (s Set) Required(name string) string {
	v, ok := s.Lookup(name)
	if !ok {
		s.Failf(name, "is required%s", Suggest(s.prefix+name, s.Unasked(), "; is %q a misspelling of it?"))
	}
	return v
}

// OneOf returns the choice that an option names, in any letter case. The first choice is the default.
func (s Set) OneOf(name string, choices ...string) string {
	return Parse(s, name, choices[0], func(v string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, v) }); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("%q is not one of %s", v, strings.Join(choices, ", "))
	})
}

// Bool returns an option that is true or false.
func (s Set) Bool(name string, fallback bool) bool {
	return Parse(s, name, fallback, func(v string) (bool, error) {
		b, err := strconv.ParseBool(strings.ToLower(v))
		if err != nil {
			return false, fmt.Errorf("%q is not true or false", v)
		}
		return b, nil
	})
}

// Int returns an option that is a whole number from least to most.
func (s Set) Int(name string, fallback, least, most int64) int64 {
	return Parse(s, name, fallback, func(v string) (int64, error) {
		n, err := strconv.ParseInt(v, 10, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", v, least, most)
		}
		return n, nil
	})
}

// Duration returns an option such as "5 s" or "30min". As in Flink, a bare number is milliseconds.
func (s Set) Duration(name string, fallback time.Duration) time.Duration {
	return Parse(s, name, fallback, ParseDuration)
}

// Size returns an option such as "128MB", in bytes.
func (s Set) Size(name string, fallback int64) int64 { return Parse(s, name, fallback, ParseSize) }

// List returns an option whose parts are separated by semicolons.
func (s Set) List(name string) []string {
	var parts []string
	for part := range strings.SplitSeq(s.String(name, ""), ";") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Parse returns an option as read by parse, or fallback if it is not set or is wrong.
func Parse[T any](s Set, name string, fallback T, parse func(string) (T, error)) T {
	text, ok := s.Lookup(name)
	if !ok {
		return fallback
	}
	v, err := parse(strings.TrimSpace(text))
	if err != nil {
		s.Failf(name, "%v", err)
		return fallback
	}
	return v
}

// Names returns the sorted names of all options that are set. It does not count as asking for them.
func (s Set) Names() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if rest, ok := strings.CutPrefix(name, s.prefix); ok {
			names = append(names, rest)
		}
	}
	return names
}

// Accept allows options that mean nothing to weir.
func (s Set) Accept(names ...string) {
	for _, name := range names {
		s.asked[s.prefix+name] = true
	}
}

// Failf records a fault in an option. The first fault is the one that is reported.
func (s Set) Failf(name, format string, args ...any) {
	if s.err == nil {
		s.err = &Error{Name: s.prefix + name, Reason: fmt.Sprintf(format, args...)}
	}
}

// Err returns the first fault so far.
func (s Set) Err() error { return s.err }

// Done is Err, but an option that nobody has asked for is a fault too.
func (s Set) Done() error {
	if unknown := s.Unasked(); s.err == nil && len(unknown) > 0 {
		return &Error{Name: unknown[0], Reason: "is unknown here" + Suggest(unknown[0], s.Asked(), "; did you mean %q?")}
	}
	return s.err
}

// Asked returns the sorted names that have been asked for, whether they are set or not.
func (s Set) Asked() []string { return slices.Sorted(maps.Keys(s.asked)) }

// Unasked returns the sorted names of the options that nobody has asked for.
func (s Set) Unasked() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(name string) bool { return s.asked[name] })
}

// NameIn returns the option that err is about, if it is about one.
func NameIn(err error) (string, bool) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Name, true
	}
	return "", false
}
