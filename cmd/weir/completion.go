package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// The scripts hold all names themselves. The library's own for bash and zsh evaluate the half-typed line.
func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "write the script that completes commands and flags in a shell", ArgsUsage: "bash|zsh|fish",
		Description: `eval "$(weir completion bash)"    # in ~/.bashrc
eval "$(weir completion zsh)"     # in ~/.zshrc, after compinit
weir completion fish | source     # in ~/.config/fish/config.fish`,
		Action: func(c *cli.Context) error {
			shell, err := argument(c, nil)
			var script string
			switch {
			case err != nil:
			case shell == "bash":
				script = bashCompletion(c.App)
			case shell == "zsh":
				script = "autoload -U bashcompinit && bashcompinit\n" + bashCompletion(c.App)
			case shell == "fish":
				script = fishCompletion(c.App.VisibleCommands(), "__fish_use_subcommand")
			default:
				err = fmt.Errorf("%q is not bash, zsh or fish", shell)
			}
			fmt.Print(script)
			return err
		},
	}
}

func bashCompletion(app *cli.App) string {
	var cases strings.Builder
	offer := func(pattern string, names []string) {
		fmt.Fprintf(&cases, "\t%s) names='%s --help' ;;\n", pattern, strings.Join(names, " "))
	}
	offer("1:*", append(commandNames(app.VisibleCommands()), "--version"))
	for _, command := range app.VisibleCommands() {
		if subcommands := command.VisibleCommands(); subcommands != nil {
			offer("2:"+command.Name+":*", commandNames(subcommands))
		}
		for _, sub := range command.VisibleCommands() {
			offer("*:"+command.Name+":"+sub.Name+":-*", flagNames(sub))
		}
		offer("*:"+command.Name+":*:-*", flagNames(command))
	}
	return fmt.Sprintf(`_weir() {
	local names= typed=${COMP_WORDS[COMP_CWORD]}
	case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[2]}:$typed in
%s	esac
	COMPREPLY=($(compgen -W "$names" -- "$typed"))
}
complete -o default -F _weir weir
`, &cases)
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, command := range commands {
		names = append(names, command.Name)
	}
	return names
}

func flagNames(command *cli.Command) (names []string) {
	for _, flag := range ownFlags(command) {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}

func ownFlags(command *cli.Command) (flags []cli.DocGenerationFlag) {
	for _, flag := range command.VisibleFlags() {
		if flag != cli.HelpFlag {
			flags = append(flags, flag.(cli.DocGenerationFlag))
		}
	}
	return flags
}

// fishCompletion differs from the library's in that fish still offers files.
func fishCompletion(commands []*cli.Command, condition string) (script string) {
	for _, command := range commands {
		chosen := "__fish_seen_subcommand_from " + command.Name
		script += fmt.Sprintf("complete -c weir -n '%s' -f -a %s -d %s\n", condition, command.Name, shellWord(command.Usage))
		for _, flag := range ownFlags(command) {
			script += fmt.Sprintf("complete -c weir -n '%s' -l %s -d %s\n", chosen, flag.Names()[0], shellWord(strings.ReplaceAll(flag.GetUsage(), "`", "")))
		}
		script += fishCompletion(command.VisibleCommands(), chosen)
	}
	return script
}
