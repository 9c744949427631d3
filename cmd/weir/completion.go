package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"
)

// The scripts hold all names themselves. Of the library's that ask the program, bash's evaluates the half-typed line,
// zsh's offers flags as the value of a flag, and fish's offers no files.
func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "write the script that completes commands and flags in a shell", ArgsUsage: "bash|zsh|fish",
		Description: `eval "$(weir completion bash)"    # in ~/.bashrc
eval "$(weir completion zsh)"     # in ~/.zshrc, after compinit
weir completion fish | source     # in ~/.config/fish/config.fish`,
		Action: func(_ context.Context, c *cli.Command) error {
			shell, err := argument(c, nil)
			var script string
			root := rootCommand() // as declared, without what running has added
			switch {
			case err != nil:
			case shell == "bash":
				script = bashCompletion(root)
			case shell == "zsh":
				script = "autoload -U bashcompinit && bashcompinit\n" + bashCompletion(root)
			case shell == "fish":
				script, err = root.ToFishCompletion()
			default:
				err = fmt.Errorf("%q is not bash, zsh or fish", shell)
			}
			fmt.Print(script)
			return err
		},
	}
}

func bashCompletion(root *cli.Command) string {
	var cases strings.Builder
	offer := func(pattern string, names []string) {
		fmt.Fprintf(&cases, "\t%s) names='%s --help' ;;\n", pattern, strings.Join(names, " "))
	}
	offer("1:*", append(commandNames(root.VisibleCommands()), "--version"))
	for _, command := range root.VisibleCommands() {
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
	for _, flag := range command.VisibleFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}
