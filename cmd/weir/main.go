// Command weir is a stream processor in one binary.
package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/weirstream/weir/internal/exit"
	"github.com/weirstream/weir/plan/options"
)

func main() {
	app := newApp()
	os.Exit(exit.Report(os.Stderr, app.Run(flagsFirst(app, os.Args))))
}

func newApp() *cli.App {
	app := &cli.App{
		Name:        "weir",
		Usage:       "a stream processor in one binary",
		Description: firstSteps,
		Version:     version(),
		Commands: []*cli.Command{
			runCommand(), sqlCommand(), initCommand(), buildCommand(), testCommand(), inspectCommand(),
			stateCommand(), replayCommand(), rabbitMQCommand(), completionCommand(),
		},
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
		Action:                    unknownCommand,
	}
	prepare(app.Commands)
	return app
}

func prepare(commands []*cli.Command) {
	for _, c := range commands {
		c.OnUsageError, c.HideHelpCommand = usageError, true
		if prepare(c.Subcommands); c.Action == nil {
			c.Action = unknownCommand
		}
	}
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() && c.Command.Name == c.App.Name {
		return cli.ShowAppHelp(c)
	} else if !c.Args().Present() {
		return cli.ShowSubcommandHelp(c)
	}
	var names []string
	for _, command := range c.Command.Subcommands {
		names = append(names, command.Name)
	}
	name := c.Args().First()
	return fmt.Errorf("there is no command %q%s; see %s --help", name, options.Suggest(name, names, " (did you mean %q?)"), c.Command.HelpName)
}

// flinkFlags answers the flags of Flink's commands.
var flinkFlags = map[string]string{
	"f": " (a script's path needs no flag)",
	"p": " (did you mean --parallelism?)",
	"D": " (a setting goes into the script, as SET 'name' = 'value')",
}

func usageError(c *cli.Context, err error, _ bool) error {
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		var names []string
		for _, flag := range c.Command.Flags {
			names = append(names, flag.Names()[0])
		}
		err = fmt.Errorf("there is no flag --%s%s", name, cmp.Or(flinkFlags[name], options.Suggest(name, names, " (did you mean --%s?)")))
	}
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}

// flagsFirst moves a command's flags before its other arguments, where the parser wants them.
func flagsFirst(app *cli.App, args []string) []string {
	start, commands := 1, app.Commands
	var command *cli.Command
	for ; start < len(args); start++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[start]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(commands) > 0 {
		return args
	}
	flags, others := slices.Clone(args[:start]), []string{"--"}
	for rest := args[start:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			return slices.Concat(flags, others, rest[1:])
		case arg == "--help" || arg == "-h":
			return append(flags[:start], arg) // an argument would be taken for a topic
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			others = append(others, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(rest) == 1:
			return append(flags, arg) // the parser says what is missing
		default:
			flags, rest = append(flags, arg, rest[1]), rest[1:]
		}
	}
	if len(others) == 1 {
		return flags
	}
	return append(flags, others...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(f cli.Flag) bool {
		_, isSwitch := f.(*cli.BoolFlag)
		return !isSwitch && slices.Contains(f.Names(), name)
	})
}

// argument returns a command's one argument, or fallback if there is none and fallback is not nil.
func argument(c *cli.Context, fallback *string) (string, error) {
	switch {
	case c.NArg() == 1 && c.Args().First() != "":
		return c.Args().First(), nil
	case c.NArg() == 0 && fallback != nil:
		return *fallback, nil
	}
	return "", fmt.Errorf("usage: %s %s; see %[1]s --help", c.Command.HelpName, c.Command.ArgsUsage)
}
