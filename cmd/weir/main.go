// Command weir is a stream processor in one binary.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/plan/options"
)

func main() {
	os.Exit(exit.Report(os.Stderr, rootCommand().Run(context.Background(), os.Args)))
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:        "weir",
		Usage:       "a stream processor in one binary",
		Description: firstSteps,
		Version:     version(),
		Commands: []*cli.Command{
			runCommand(), sqlCommand(), initCommand(), buildCommand(), testCommand(), inspectCommand(),
			stateCommand(), replayCommand(), rabbitMQCommand(), completionCommand(),
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // main sets the status
		OnUsageError:   usageError,
	}
	prepare(root)
	return root
}

func prepare(c *cli.Command) {
	c.DisableSliceFlagSeparator = true
	if len(c.Commands) > 0 {
		// A mistyped command is the fault to report, not the flags after it.
		c.Action, c.StopOnNthArg = unknownCommand, new(1)
	}
	for _, sub := range c.Commands {
		sub.HideHelpCommand = true // a module may be called help, or h
		prepare(sub)
	}
}

// unknownCommand and usageError make their own suggestions: the library's name the nearest, however far off it is.
func unknownCommand(_ context.Context, c *cli.Command) error {
	switch name := c.Args().First(); {
	case c.Args().Present():
		suggestion := options.Suggest(name, commandNames(c.VisibleCommands()), " (did you mean %q?)")
		return fmt.Errorf("there is no command %q%s; see %s --help", name, suggestion, c.FullName())
	case c == c.Root():
		return cli.ShowRootCommandHelp(c)
	}
	return cli.ShowSubcommandHelp(c)
}

// flinkFlags answers the flags of Flink's commands.
var flinkFlags = map[string]string{
	"f": " (a script's path needs no flag)",
	"p": " (did you mean --parallelism?)",
	"D": " (a setting goes into the script, as SET 'name' = 'value')",
}

func usageError(_ context.Context, c *cli.Command, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		var names []string
		for _, flag := range c.Flags {
			names = append(names, flag.Names()[0])
		}
		err = fmt.Errorf("there is no flag --%s%s", name, cmp.Or(flinkFlags[name], options.Suggest(name, names, " (did you mean --%s?)")))
	}
	return fmt.Errorf("%w; see %s --help", err, c.FullName())
}

// argument returns a command's one argument, or fallback if there is none and fallback is not nil.
func argument(c *cli.Command, fallback *string) (string, error) {
	switch {
	case c.NArg() == 1 && c.Args().First() != "":
		return c.Args().First(), nil
	case c.NArg() == 0 && fallback != nil:
		return *fallback, nil
	}
	return "", fmt.Errorf("usage: %s %s; see %[1]s --help", c.FullName(), c.ArgsUsage)
}
