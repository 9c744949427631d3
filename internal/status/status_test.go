package status

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/host"
)

const markup = `{"word":"<script>alert(1)</script>"}`

// working is a job of two workers after so many seconds, which spends a share of its time writing.
func working(seconds int64, writing time.Duration) host.Status {
	elapsed := time.Duration(seconds) * time.Second
	return host.Status{
		Name: "words", Parallelism: 2, Elapsed: elapsed,
		Sources: []host.SourceStatus{{Step: "input", Broker: true, Records: 1500 * seconds, Backlog: 42}},
		Sinks:   []host.SinkStatus{{Step: "output", Rows: 10 * seconds, Latest: []string{markup}}},
		Steps: []host.StepStatus{
			{Name: "input", Next: []string{"output"}, RowsOut: 1500 * seconds, Busy: elapsed / 10, Time: &host.TimeStatus{Watermark: 1500}},
			{Name: "output", Busy: time.Duration(seconds) * writing, Waiting: time.Duration(seconds) * writing},
		},
		DeadLetters: host.SinkStatus{Latest: []string{"secret letter"}},
	}
}

func listen(t *testing.T, address string) *Server {
	t.Helper()
	s, err := Listen(address, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func fetch(t *testing.T, method, url string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestProbesAndMetrics(t *testing.T) {
	s := listen(t, "0")
	expect := func(method, path string, status int, texts ...string) {
		t.Helper()
		got, body := fetch(t, method, s.URL()+path)
		for _, text := range texts {
			if got != status || !strings.Contains(body, text) {
				t.Errorf("%s /%s gave %d, want %d with %q:\n%s", method, path, got, status, text, body)
			}
		}
	}
	expect("GET", "healthz", 200, "ok")
	expect("GET", "readyz", 503, "starting")
	expect("GET", "", 200, "The job is starting")
	s.Watch(func() []host.Status { return []host.Status{working(2, 0)} })
	expect("GET", "readyz", 200, "ok")
	expect("POST", "", 405, "Method Not Allowed")
	expect("GET", "metrics", 200, "go_goroutines",
		"# TYPE weir_source_records_total counter\n"+`weir_source_records_total{job_name="words",step="input",task=""} 3000`,
		`weir_source_lag_records{job_name="words",step="input",task=""} 42`,
		`weir_watermark_timestamp_seconds{job_name="words",step="input",task=""} 1.5`)
}

func TestABarePortBindsLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		if url := listen(t, address).URL(); !strings.HasPrefix(url, "http://127.0.0.1:") {
			t.Errorf("%q listens at %s", address, url)
		}
	}
}

func TestRecordsAreTextAndStayOnTheMachine(t *testing.T) {
	s := &Server{}
	s.Watch(func() []host.Status { return []host.Status{working(2, 0)} })
	for _, c := range []struct {
		peer, host, forwarded string
		shown                 bool
	}{
		{"127.0.0.1:9", "localhost:8081", "", true},
		{"127.0.0.1:9", "127.0.0.1", "", true},
		{"[::1]:9", "[::1]:8081", "", true},
		{"192.0.2.1:9", "localhost:8081", "", false},
		{"127.0.0.1:9", "rebound.example:8081", "", false},
		{"127.0.0.1:9", "localhost.example", "", false},
		{"127.0.0.1:9", "localhost", "192.0.2.1", false},
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.RemoteAddr, request.Host = c.peer, c.host
		request.Header.Set("X-Forwarded-For", c.forwarded)
		s.page(response, request)
		page := response.Body.String()
		if strings.Contains(page, "&lt;script&gt;") != c.shown || strings.Contains(page, "secret letter") != c.shown || strings.Contains(page, "<script") {
			t.Errorf("%+v:\n%s", c, page)
		}
	}
}

func TestTheStepThatHoldsTheJobBack(t *testing.T) {
	// The job was idle for a minute, and has been held back by its sink since.
	before, now := working(60, 0), working(62, 0)
	if view := newTaskView(now, sample{tasks: []host.Status{before}}); view.Slowest != nil || view.Roots[0].Out != 1500 {
		t.Errorf("an idle job has the view %+v", view)
	}
	now.Steps[1] = working(2, 900*time.Millisecond).Steps[1]
	if view := newTaskView(now, sample{tasks: []host.Status{before}}); view.Slowest != view.Roots[0].Children[0] || view.Slowest.Share != 90 {
		t.Errorf("a job with a slow sink has the view %+v", view)
	}
}

func TestChartsKeepTheLastMinutes(t *testing.T) {
	var h history
	for second := range int64(2 * keptSamples) {
		h.add(sample{time.UnixMilli(4000), []host.Status{working(second+1, 0)}})
	}
	points, before := h.read()
	var shown []string
	for _, c := range charts(points, before.tasks) {
		shown = append(shown, c.Now)
	}
	if got, want := strings.Join(shown[:4], ", "), "1.5k/s, 10/s, 42 records, 2.5 s"; got != want || len(points) != keptSamples {
		t.Errorf("%d points end in %s, want %d that end in %s", len(points), got, keptSamples, want)
	}
}
