package manual_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

var (
	flag = regexp.MustCompile(`(?:^|\s)(--[a-z][a-z-]*)`)
	// invocation matches the command, any subcommand, and the rest up to the shell's next command.
	invocation = regexp.MustCompile(`(?:^|[ /(])weir (rabbitmq [a-z]+|[a-z]+\b)((?:'[^']*'|[^|&;#])*)`)
	listedName = regexp.MustCompile(`(?m)^ +([a-z]+)  `)
)

// addFlags notes the flags that the help lists for a command and for those under it. The key "" gets all of them.
func addFlags(t *testing.T, flags map[string][]string, command ...string) {
	help := weirtest.Run(t, t.TempDir(), append(slices.Clone(command), "--help")...)
	_, options, _ := strings.Cut(help, "\nOPTIONS:\n")
	_, global, _ := strings.Cut(help, "\nGLOBAL OPTIONS:\n")
	own := append(flagsIn(options+global), "--help")
	flags[strings.Join(command, " ")] = own
	flags[""] = append(flags[""], own...)
	_, commands, _ := strings.Cut(help, "\nCOMMANDS:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, name := range listedName.FindAllStringSubmatch(commands, -1) {
		addFlags(t, flags, append(slices.Clone(command), name[1])...)
	}
}

func flagsIn(text string) (names []string) {
	for _, match := range flag.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestCommandsAndFlagsExist(t *testing.T) {
	flags := map[string][]string{}
	addFlags(t, flags)
	flags["checkpoint"] = nil // A manifest's first line only looks like a command.
	check := func(p page, line int, command, arguments string) {
		known, exists := flags[command]
		if !exists {
			t.Errorf("%s:%d: there is no command weir %s", p.path, line, command)
			return
		}
		for _, name := range flagsIn(arguments) {
			if !slices.Contains(known, name) {
				t.Errorf("%s:%d: %s has no flag %s", p.path, line, strings.TrimSpace("weir "+command), name)
			}
		}
	}
	checkCode := func(p page, line int, code string) {
		for _, match := range invocation.FindAllStringSubmatch(code, -1) {
			check(p, line, match[1], match[2])
		}
	}
	for _, p := range allPages(t) {
		for i, line := range p.prose {
			for _, span := range codeSpan.FindAllStringSubmatch(line, -1) {
				if checkCode(p, i+1, span[1]); strings.HasPrefix(span[1], "--") {
					check(p, i+1, "", span[1])
				}
			}
		}
		for _, b := range p.blocks {
			if b.language == "sh" || b.language == "text" {
				for i, line := range b.lines {
					if i > 0 && strings.HasSuffix(b.lines[i-1], `\`) {
						line = b.lines[i-1] + line
					}
					checkCode(p, b.start+1+i, line)
				}
			}
		}
	}
}
