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
				script = fishCompletion(c.App)
			default:
				err = fmt.Errorf("%q is not bash, zsh or fish", shell)
			}
			fmt.Print(script)
			return err
		},
	}
}

func bashCompletion(app *cli.App) string {
	var commands []string
	var cases strings.Builder
	for _, command := range app.VisibleCommands() {
		commands = append(commands, command.Name)
		fmt.Fprintf(&cases, "\t*:%s:-*) names='--help", command.Name)
		for _, flag := range ownFlags(command) {
			cases.WriteString(" --" + flag.Names()[0])
		}
		cases.WriteString("' ;;\n")
	}
	return fmt.Sprintf(`_weir() {
	local names= typed=${COMP_WORDS[COMP_CWORD]}
	case $COMP_CWORD:${COMP_WORDS[1]}:$typed in
	1:*) names='%s --help --version' ;;
%s	esac
	COMPREPLY=($(compgen -W "$names" -- "$typed"))
}
complete -o default -F _weir weir
`, strings.Join(commands, " "), &cases)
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
func fishCompletion(app *cli.App) string {
	var script strings.Builder
	for _, command := range app.VisibleCommands() {
		fmt.Fprintf(&script, "complete -c weir -n __fish_use_subcommand -f -a %s -d %s\n", command.Name, shellWord(command.Usage))
		for _, flag := range ownFlags(command) {
			fmt.Fprintf(&script, "complete -c weir -n '__fish_seen_subcommand_from %s' -l %s -d %s\n",
				command.Name, flag.Names()[0], shellWord(strings.ReplaceAll(flag.GetUsage(), "`", "")))
		}
	}
	return script.String()
}
