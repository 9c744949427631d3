package status

import (
	"bytes"
	_ "embed"
	"html/template"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/host"
	"github.com/weirstream/weir/internal/report"
	"github.com/weirstream/weir/plan/options"
)

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count": report.Count, "size": options.FormatSize, "perSecond": perSecond,
		"span": func(d time.Duration) string { return span(d.Seconds()) },
	}).Parse(pageSource))
})

// The page is drawn here and reloads itself. With no script at all, the policy can forbid every kind.
const contentPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

type pageView struct {
	Name                   string
	Ready, Paused, Records bool
	Charts                 []chart
	Tasks                  []taskView
}

type taskView struct {
	host.Status
	Roots []*stepView
	// Slowest is the step that holds the job back, or nil if the job waits for its input. Load is a percentage.
	Slowest     *stepView
	Load        float64
	Checkpoints []host.CheckpointStatus
}

type stepView struct {
	host.StepStatus
	In, Out float64
	// Share is the percentage of the workers' time that goes in the step or in line for it.
	Share    float64
	Slowest  bool
	Clock    string
	Children []*stepView
}

// saturated is the percentage of their time that workers must be at work for a step to count as holding the job back.
const saturated = 70

const shownCheckpoints = 8

func (s *Server) page(w http.ResponseWriter, r *http.Request) {
	tasks := s.now()
	points, before := s.history.read()
	view := pageView{Ready: s.tasks.Load() != nil, Paused: r.URL.Query().Has("paused"), Records: isLocal(r), Charts: charts(points, tasks)}
	for _, task := range tasks {
		view.Name, view.Tasks = task.Name, append(view.Tasks, newTaskView(task, before))
	}
	var page bytes.Buffer
	if err := pageTemplate().Execute(&page, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w) // it fails only if the reader has gone
}

func newTaskView(s host.Status, before sample) taskView {
	was, seconds := before.baseline(s)
	t := taskView{Status: s, Checkpoints: s.Recent[max(0, len(s.Recent)-shownCheckpoints):]}
	slices.Reverse(t.Checkpoints)
	parents := map[string]*stepView{}
	for _, step := range s.Steps {
		var earlier host.StepStatus
		if i := slices.IndexFunc(was.Steps, func(e host.StepStatus) bool { return e.Name == step.Name }); i >= 0 {
			earlier = was.Steps[i]
		}
		taken := rate(step.Busy+step.Waiting, earlier.Busy+earlier.Waiting, seconds) / float64(time.Second)
		v := &stepView{
			StepStatus: step, In: rate(step.RowsIn, earlier.RowsIn, seconds), Out: rate(step.RowsOut, earlier.RowsOut, seconds),
			Share: min(100*taken/float64(s.Parallelism), 100),
		}
		if watermark, ok := step.Watermark(); ok {
			v.Clock = watermark.Format(time.DateTime)
		}
		if parent := parents[step.Name]; parent != nil {
			parent.Children = append(parent.Children, v)
		} else {
			t.Roots = append(t.Roots, v)
		}
		for _, next := range step.Next {
			parents[next] = v
		}
		if t.Load = min(t.Load+v.Share, 100); t.Slowest == nil || v.Share > t.Slowest.Share {
			t.Slowest = v
		}
	}
	if t.Load < saturated {
		t.Slowest = nil
	} else {
		t.Slowest.Slowest = true
	}
	return t
}
