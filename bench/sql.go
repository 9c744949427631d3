package main

import (
	"bytes"
	"embed"
	"fmt"
	"path/filepath"
	"text/template"
)

var (
	readingsCSV  = dataset{"readings.csv", 50_000_000, readingsIn(readingAsCSV)}
	orderChanges = dataset{"orders.maxwell", 20_000_000, writeOrderChanges}
)

func sqlCases() []benchCase {
	miniBatch := []string{
		"table.exec.mini-batch.enabled=true", "table.exec.mini-batch.allow-latency=1s",
		"table.exec.mini-batch.size=100000", "table.optimizer.agg-phase-strategy=TWO_PHASE",
	}
	return []benchCase{
		sqlCase("sql-json", "window.sql", readingsJSON),
		sqlCase("sql-csv", "window.sql", readingsCSV),
		sqlCase("sql-filter", "filter.sql", readingsJSON),
		sqlCase("sql-maxwell", "maxwell.sql", orderChanges, append(miniBatch, "final-rows=true")...),
	}
}

func sqlCase(name, script string, input dataset, flinkSettings ...string) benchCase {
	weir := side{name: "weir-" + name, input: input, measure: func(h *harness, t trial) (sample, error) {
		path, err := writeScript(t, script, fileTables(t, t.input))
		if err != nil {
			return sample{}, err
		}
		s, err := h.runWeir(t, "sql", path)
		return withOutput(s, err, t.path("out"))
	}}
	flink := flinkOnFile("flink-"+name, input, script, append(flinkSettings, "api=sql")...)
	return benchCase{name, "sql", []side{weir, flink}, func(m []sample) []figure { return ratios(m, "Flink", 10) }}
}

//go:embed scripts
var scriptFiles embed.FS

// tables holds the WITH options of a script's two tables, which is all that differs between sides.
type tables struct{ Source, Sink string }

func fileTables(t trial, from string) tables {
	formats := map[string][2]string{
		".jsonl":   {"json", "json"},
		".csv":     {"csv", "json"},
		".maxwell": {"maxwell-json", "csv"},
	}[filepath.Ext(t.input)]
	const options = "'connector' = 'filesystem', 'path' = '%s', 'format' = '%s'"
	return tables{fmt.Sprintf(options, from, formats[0]), fmt.Sprintf(options, t.path("out"), formats[1])}
}

func writeScript(t trial, name string, with tables) (path string, err error) {
	script, err := template.ParseFS(scriptFiles, "scripts/"+name)
	if err != nil {
		return "", err
	}
	var text bytes.Buffer
	if err := script.Execute(&text, with); err != nil {
		return "", err
	}
	return t.path(name), writeFile(t.path(name), text.Bytes())
}
