//go:build e2e

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

func statusURL(p *weirtest.Process) string {
	p.AwaitText("url=http")
	return regexp.MustCompile(`url=(\S+)`).FindStringSubmatch(p.Stderr())[1]
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	weirtest.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	weirtest.Must(t, err)
	return string(body)
}

func TestTheStatusPageInChromium(t *testing.T) {
	const markup = `<img src=x onerror=document.title=1>`
	j := newWatchedJob(t, everySecond...)
	j.add(reading(markup, 100, 1), "<script>document.title=2</script>\n", reading("b", 1100, 2))
	p := j.start("--http", "0", "--dead-letters", "dead.jsonl", "--name", "sensors")
	url := statusURL(p)
	j.awaitState(p, "b", `"vc":2`)
	p.Await("the metrics", func() bool {
		return strings.Contains(get(t, url+"metrics"), `weir_failed_records_total{job_name="sensors",task=""} 1`)
	})
	expectEqual(t, "/readyz", get(t, url+"readyz"), "ok\n")

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), "chromium", append(args, url+"?paused")...).Output()
	weirtest.Must(t, err)
	for _, want := range []string{
		"<title>sensors · weir</title>", "&lt;img src=x", "&lt;script&gt;document.title=2", "1 failed, 0 late",
		"aggregate, window tumble:1s", "1970-01-01 00:00:01", "<polyline", "Until committed",
	} {
		if !strings.Contains(string(dom), want) {
			t.Errorf("the page lacks %q:\n%s", want, dom)
		}
	}
	if outside := regexp.MustCompile(`<(img|script)|(src|href)="(https?:|//)`).Find(dom); outside != nil {
		t.Errorf("the page has %s", outside)
	}
}
