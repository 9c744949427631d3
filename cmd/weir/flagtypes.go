package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/plan/options"
)

func text(name, category, usage string, to *string) cli.Flag {
	// An empty value is most often a shell variable that was not set, and must not stand for the default.
	return parsed(name, category, usage, to, func(value string) (string, error) {
		if value == "" {
			return "", errors.New("the value is empty; give one, or leave the flag out")
		}
		return value, nil
	})
}

func toggle(name, category, usage string, to *bool) cli.Flag {
	return &cli.BoolFlag{Name: name, Category: category, Usage: usage, Destination: to, DisableDefaultText: true}
}

func list(name, category, usage string, to *[]string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Category: category, Usage: usage, KeepSpace: true,
		Action: func(_ *cli.Context, values []string) error { *to = values; return nil }}
}

func parsed[T any](name, category, usage string, to *T, parse func(string) (T, error)) cli.Flag {
	return &cli.StringFlag{Name: name, Category: category, Usage: usage, Action: func(_ *cli.Context, value string) (err error) {
		if *to, err = parse(value); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		return nil
	}}
}

// optional is for a flag whose zero differs from its absence.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

func positive[T int | int64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(s string) (T, error) {
		v, err := parse(s)
		if err == nil && v <= 0 {
			err = fmt.Errorf("%s is not above zero", s)
		}
		return v, err
	}
}

func wholeNumber[T int | int64](s string) (T, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", s)
	}
	return T(n), nil
}

func percentage(s string) (float64, error) {
	number, ok := strings.CutSuffix(s, "%")
	share, err := strconv.ParseFloat(number, 64)
	if !ok || err != nil || !(share > 0 && share <= 100) {
		return 0, fmt.Errorf("%q is not a share such as 10%% or 100%%", s)
	}
	return share / 100, nil
}

func isJSON(s string) (bool, error) {
	if s != "text" && s != "json" {
		return false, fmt.Errorf("%q is not text or json", s)
	}
	return s == "json", nil
}

// occurrences collects the values of a flag that must not be repeated. Its help would say otherwise if it were a list.
type occurrences []string

func (o *occurrences) String() string { return "" }

func (o *occurrences) Set(value string) error {
	*o = append(*o, value)
	return nil
}

func source(usage string, to *string) cli.Flag {
	var given occurrences
	return &cli.GenericFlag{Name: "from", Category: inputOutput, Usage: usage, Value: &given, Action: func(*cli.Context, any) error {
		if len(given) != 1 || given[0] == "" {
			return errors.New("--from takes one source; to read several files, name their folder")
		}
		*to = given[0]
		return nil
	}}
}

func params(category string, to *map[string]string) cli.Flag {
	return &cli.StringSliceFlag{Name: "param", Category: category, Usage: "give the module a parameter, as `KEY=VALUE`", KeepSpace: true,
		Action: func(_ *cli.Context, pairs []string) (err error) {
			*to, err = parseParams(pairs)
			return err
		}}
}

func parseParams(pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, errors.New("--param takes KEY=VALUE")
		}
		set := options.New(map[string]string{key: value})
		if values[key] = set.String(key, ""); set.Err() != nil {
			return nil, fmt.Errorf("--param: %w", set.Err())
		}
	}
	return values, nil
}
