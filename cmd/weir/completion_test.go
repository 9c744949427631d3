package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBashCompletes(t *testing.T) {
	for line, want := range map[string]string{
		"weir in":               "init inspect",
		"weir run myjob --wi":   "--window",
		"weir init --":          "--lang --help",
		"weir rabbitmq de":      "declare delete",
		"weir rabbitmq get --t": "--take",
		"weir run --from boo":   "", // left to the shell, which offers files
		"weir build --update-":  "--update-sdk",
	} {
		script := bashCompletion(newApp()) + `COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _weir; echo "${COMPREPLY[@]}"`
		out, err := exec.Command("bash", append([]string{"-c", script, "bash"}, strings.Fields(line)...)...).CombinedOutput()
		if got := strings.TrimSpace(string(out)); err != nil || got != want {
			t.Errorf("%s: got %q and error %v, want %q", line, got, err, want)
		}
	}
}
