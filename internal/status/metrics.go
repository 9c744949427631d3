package status

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirstream/weir/host"
)

func metricsHandler(tasks func() []host.Status) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
			for _, s := range tasks() {
				collectJob(labelled{to, prometheus.Labels{"job_name": s.Name, "task": s.Task}}, s)
			}
		}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// labelled sends metrics that share their labels. The label "job" is Prometheus's own, so ours is "job_name".
type labelled struct {
	to     chan<- prometheus.Metric
	labels prometheus.Labels
}

func (l labelled) step(name string) labelled {
	return labelled{l.to, prometheus.Labels{"job_name": l.labels["job_name"], "task": l.labels["task"], "step": strings.ToValidUTF8(name, "?")}}
}

func send[N int64 | float64](l labelled, name, help string, value N) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	l.to <- prometheus.MustNewConstMetric(prometheus.NewDesc("weir_"+name, help, nil, l.labels), kind, float64(value))
}

func collectJob(l labelled, s host.Status) {
	send(l, "workers", "The parallelism.", int64(s.Parallelism))
	send(l, "failed_records_total", "Records that failed and went to the dead letters.", s.Failed)
	send(l, "late_records_total", "Records that came late and went to the dead letters.", s.Late)
	send(l, "state_bytes", "Memory that state and lookup tables hold.", s.StateBytes)
	send(l, "state_limit_bytes", "The limit that --max-state sets.", s.MaxState)
	send(l, "swaps_total", "Swaps of the module.", s.Swaps)
	send(l, "checkpoints_total", "Checkpoints that were stored and committed.", s.Checkpoints)
	send(l, "checkpoint_pause_seconds_total", "Time for which checkpoints stopped the stream.", s.CheckpointPause.Seconds())
	if n := len(s.Recent); n > 0 {
		last := s.Recent[n-1]
		send(l, "last_checkpoint_timestamp_seconds", "When the last checkpoint was taken.", float64(last.Taken.UnixMilli())/1000)
		send(l, "last_checkpoint_duration_seconds", "Time from the last checkpoint's start until its sinks had committed.", last.Duration.Seconds())
		send(l, "last_checkpoint_bytes", "The size of the last checkpoint.", last.Bytes)
	}
	for _, source := range s.Sources {
		l := l.step(source.Step)
		send(l, "source_records_total", "Records read.", source.Records)
		send(l, "source_bytes_total", "Bytes read.", source.Bytes)
		if source.Broker {
			send(l, "source_lag_records", "Records that wait in the broker.", source.Backlog)
		} else {
			send(l, "source_lag_bytes", "Bytes of files that wait to be read.", source.Backlog)
		}
	}
	for _, sink := range s.Sinks {
		send(l.step(sink.Step), "sink_rows_total", "Rows written.", sink.Rows)
	}
	for _, step := range s.Steps {
		collectStep(l.step(step.Name), step)
	}
}

func collectStep(l labelled, step host.StepStatus) {
	send(l, "step_rows_in_total", "Rows that a step took.", step.RowsIn)
	send(l, "step_rows_out_total", "Rows that a step emitted.", step.RowsOut)
	send(l, "step_busy_seconds_total", "The workers' time in a step.", step.Busy.Seconds())
	send(l, "step_waiting_seconds_total", "The workers' time in line for a step.", step.Waiting.Seconds())
	send(l, "step_state_entries", "Keys that a step holds, once for each of their windows.", step.Entries)
	send(l, "step_state_bytes", "Memory that a step's state holds.", step.Bytes)
	send(l, "step_timers", "Timers that a step holds.", step.Timers)
	if watermark, ok := step.Watermark(); ok {
		send(l, "watermark_timestamp_seconds", "How far event time has come.", float64(watermark.UnixMilli())/1000)
	}
}
