package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/host/wasm"
	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/internal/inspect"
	"github.com/weirstream/weir/internal/project"
)

const firstSteps = `weir init myjob
weir test myjob
weir run myjob --from myjob/input.txt

Each command has --help, with examples.`

func version() string {
	release := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		release = info.Main.Version
	}
	return fmt.Sprintf("%s (module ABI %d, %s, %s/%s)", release, abi.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "start a module of your own, in Go or Rust", ArgsUsage: "DIR",
		Description: `Writes a word count, a golden case, sample input and the SDK. It builds with no network.

weir init myjob
weir init myjob --lang rust`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "lang", Value: "go", Usage: "the `LANGUAGE`: go or rust"}},
		Action: func(c *cli.Context) error {
			dir, err := argument(c, nil)
			if err != nil {
				return err
			}
			here, unreadable := os.ReadDir(".")
			if err := project.Create(dir, c.String("lang")); err != nil {
				return err
			}
			sample := filepath.Join(dir, project.SampleInput)
			// Someone who tries weir in an empty folder has no input of their own there.
			if len(here) == 0 && unreadable == nil && filepath.IsLocal(dir) && copyFile(sample, project.SampleInput) == nil {
				sample = project.SampleInput
			}
			fmt.Fprintf(os.Stderr, "Wrote a word count in %s, and sample input in %s. Next:\n\n  weir test %s\n  weir run %[3]s --from %s\n",
				dir, sample, shellWord(dir), shellWord(sample))
			return nil
		},
	}
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o644)
}

func shellWord(s string) string {
	if strings.ContainsAny(s, " \t\n!\"#$&'()*;<>?[\\]`{|}~") {
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}

func buildCommand() *cli.Command {
	var update bool
	return &cli.Command{
		Name: "build", Usage: "compile a project's folder into DIR/NAME.wasm", ArgsUsage: "[DIR]",
		Description: `weir run, test and inspect do this themselves when they are given a folder.

weir build myjob
weir build myjob --update-sdk`,
		Flags: []cli.Flag{toggle("update-sdk", "", "first replace DIR/weir-sdk with the SDK of this weir", &update)},
		Action: func(c *cli.Context) error {
			dir, err := argument(c, new("."))
			if err != nil {
				return err
			}
			p, err := project.Open(dir)
			if err == nil && update {
				err = p.UpdateSDK()
			}
			if err != nil {
				return err
			}
			if p.HasOtherSDK() {
				fmt.Fprintln(os.Stderr, "weir: the project's SDK is not that of this weir; --update-sdk replaces it")
			}
			warnings, err := p.Build(c.Context)
			if err != nil {
				return exit.Failed(err)
			}
			fmt.Fprint(os.Stderr, warnings)
			fmt.Println(p.Module)
			return nil
		},
	}
}

func inspectCommand() *cli.Command {
	config := wasm.Config{CacheDir: wasm.DefaultCacheDir(), Log: plainLog()}
	var asJSON bool
	return &cli.Command{
		Name: "inspect", Usage: "show a module's steps, schemas and parameters", ArgsUsage: "[MODULE]",
		Description: `MODULE is a .wasm file or a project's folder, by default the current one.

weir inspect myjob/myjob.wasm
weir inspect myjob --json`,
		Flags: []cli.Flag{
			toggle("json", "", "write the module's manifest", &asJSON),
			params("", &config.Params),
		},
		Action: func(c *cli.Context) error {
			path, err := argument(c, new("."))
			if err != nil {
				return err
			}
			binary, path, err := project.ReadModule(c.Context, path, config.Log)
			if err != nil {
				return err
			}
			module, err := wasm.Load(c.Context, path, binary, config)
			if err != nil {
				return err
			}
			defer module.Close()
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(module.Manifest())
			}
			return inspect.Write(os.Stdout, module.Manifest())
		},
	}
}

func plainLog() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }
