package main

import (
	"bytes"
	"embed"
	"fmt"
	"path/filepath"
	"text/template"
)

var readingsCSV = dataset{"readings.csv", 32_000_000, readingsIn(readingAsCSV)}

// updating is Flink's best for a GROUP BY with no window, and has it write the final rows as weir does.
var updating = []string{
	"table.exec.mini-batch.enabled=true", "table.exec.mini-batch.allow-latency=1s",
	"table.exec.mini-batch.size=100000", "table.optimizer.agg-phase-strategy=TWO_PHASE", "final-rows=true",
}

func sqlCases() []benchCase {
	readings := readingsJSON.sized(54_000_000)
	return []benchCase{
		sqlCase("sql", "sql-json", "window.sql", readings, 10),
		sqlCase("sql", "sql-filter", "filter.sql", readings, 10),
		sqlCase("sql", "sql-csv", "window.sql", readingsCSV, 10),
		sqlCase("sql", "sql-maxwell", "changes.sql", dataset{"orders.maxwell", 24_000_000, orderChanges(asMaxwell)}, 10, updating...),
		sqlCase("sql", "sql-debezium", "changes.sql", dataset{"orders.debezium", 10_000_000, orderChanges(asDebezium)}, leastSpeedup, updating...),
		sqlCase("sql", "sql-canal", "changes.sql", dataset{"orders.canal", 10_000_000, orderChanges(asCanal)}, leastSpeedup, updating...),
	}
}

// leastSpeedup is the target of a case that has none of its own.
const leastSpeedup = 3

func sqlCase(group, name, script string, input dataset, target float64, flinkSettings ...string) benchCase {
	sides := []side{weirScript("weir-"+name, script, input), flinkOnFile("flink-"+name, input, script, append(flinkSettings, "api=sql")...)}
	return benchCase{name, group, sides, func(m []sample) []figure { return []figure{speedup(viaSQL, m[0], m[1], target)} }}
}

func weirScript(name, script string, input dataset) side {
	return side{name: name, input: input, measure: func(h *harness, t trial) (sample, error) {
		path, err := writeScript(t, script, fileTables(t, t.input))
		if err != nil {
			return sample{}, err
		}
		s, err := h.runWeir(t, "sql", path)
		return withOutput(s, err, t.out)
	}}
}

//go:embed scripts
var scriptFiles embed.FS

// tables holds the WITH options of a script's two tables, which is all that differs between sides.
type tables struct{ Source, Sink string }

func fileTables(t trial, from string) tables {
	const options = "'connector' = 'filesystem', 'path' = '%s', 'format' = '%s'"
	format := "json"
	switch extension := filepath.Ext(t.input)[1:]; extension {
	case "csv":
		format = extension
	case "maxwell", "debezium", "canal":
		format = extension + "-json"
	}
	return tables{fmt.Sprintf(options, from, format), fmt.Sprintf(options, t.out, "json")}
}

// writeScript fills in a script, which may call on the others.
func writeScript(t trial, name string, with tables) (path string, err error) {
	scripts, err := template.ParseFS(scriptFiles, "scripts/*.sql")
	if err != nil {
		return "", err
	}
	var text bytes.Buffer
	if err := scripts.ExecuteTemplate(&text, name, with); err != nil {
		return "", err
	}
	return t.path(name), writeFile(t.path(name), text.Bytes())
}
