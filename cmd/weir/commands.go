package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/golden"
	"github.com/weirstream/weir/internal/project"
	"github.com/weirstream/weir/internal/replay"
	"github.com/weirstream/weir/internal/runner"
	"github.com/weirstream/weir/internal/state"
)

func runCommand() *cli.Command {
	o := &runner.Options{Connectors: builtInConnectors}
	return &cli.Command{
		Name: "run", Usage: "run a module over a stream", ArgsUsage: "[MODULE]",
		Description: `MODULE is a .wasm file, or a project's folder, which is built first. With none, records pass through as text.

weir run myjob --from input.txt --watch
weir run wordcount.wasm --from book.txt
weir run wordcount.wasm --from kafka://localhost:9092/input --window tumble:5s --to print
weir run sensors.wasm --from readings.jsonl --time ts --window hop:1m/10s --to out/ --state state/
weir run sensors.wasm --tables tables.sql --from readings --to totals`,
		Flags: append(moduleFlags(&o.Spec), commonFlags(o)...),
		Action: func(c *cli.Context) (err error) {
			if o.Spec.Module, err = argument(c, new("")); err != nil {
				return err
			}
			return o.Run(c.Context)
		},
	}
}

func sqlCommand() *cli.Command {
	o := &runner.Options{Connectors: builtInConnectors}
	return &cli.Command{
		Name: "sql", Usage: "run a Flink SQL script", ArgsUsage: "SCRIPT",
		Description: `The script - is read from standard input.

weir sql job.sql
weir sql job.sql --table orders=orders.jsonl --table totals=print`,
		Flags: commonFlags(o),
		Action: func(c *cli.Context) (err error) {
			if o.Spec.Script, err = argument(c, nil); err != nil {
				return err
			}
			return o.Run(c.Context)
		},
	}
}

func testCommand() *cli.Command {
	suite := golden.Suite{Out: os.Stdout}
	var module string
	return &cli.Command{
		Name: "test", Usage: "run the golden cases under DIR/testdata", ArgsUsage: "[DIR]",
		Description: `Each case is a folder with flags, input.EXT and expected; or with job.sql in place of the module.

weir test myjob
weir test myjob --update`,
		Flags: []cli.Flag{
			toggle("update", "", "rewrite what the cases expect", &suite.Update),
			text("module", "", "test the module in `FILE`, not the folder's own", &module),
		},
		Action: func(c *cli.Context) (err error) {
			if suite.Dir, err = argument(c, new(".")); err != nil {
				return err
			}
			if suite.Weir, err = os.Executable(); err != nil {
				return err
			}
			suite.Module = sync.OnceValues(func() (string, error) {
				return project.ModuleAt(c.Context, cmp.Or(module, suite.Dir), plainLog())
			})
			if err = suite.Run(c.Context); errors.Is(err, golden.ErrFailed) {
				return exit.Told(exit.Failed(err))
			}
			return err
		},
	}
}

func stateCommand() *cli.Command {
	var key []string
	var copyTo string
	return &cli.Command{
		Name: "state", Usage: "look into a job's checkpoint, or save a copy of it", ArgsUsage: "DIR",
		Description: `weir state state/
weir state state/ --key sensor-7
weir state state/ --save before-upgrade/`,
		Flags: []cli.Flag{
			list("key", "", "show what is held for the key with this `VALUE`; repeat it for a key of several fields", &key),
			text("save", "", "copy the checkpoint to `DIR`, to roll back to", &copyTo),
		},
		Action: func(c *cli.Context) error {
			location, err := argument(c, nil)
			action := state.Show
			switch {
			case err != nil:
				return err
			case key != nil && copyTo != "":
				return errors.New("give --key or --save, not both")
			case key != nil:
				action = state.Find(key)
			case copyTo != "":
				action = state.Save(copyTo)
			}
			return exit.Failed(state.Do(c.Context, location, action, os.Stdout))
		},
	}
}

func replayCommand() *cli.Command {
	return &cli.Command{
		Name: "replay", Usage: "write the original records of dead letters, to feed them back in", ArgsUsage: "[FILE]",
		Description: `weir replay dead.jsonl | weir run sensors.wasm --time ts --window tumble:1m
weir replay dead.jsonl > retry.csv`,
		Action: func(c *cli.Context) error {
			path, err := argument(c, new("-"))
			var letters io.ReadCloser = os.Stdin
			if err == nil && path != "-" {
				letters, err = os.Open(path)
			}
			if err != nil {
				return err
			}
			defer letters.Close()
			return exit.Failed(replay.Run(letters, os.Stdout, os.Stderr))
		},
	}
}
