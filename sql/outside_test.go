//go:build e2e

package sql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

func TestFlinksOwnChangelogs(t *testing.T) {
	if os.Getenv("WEIR_OUTSIDE") == "" {
		t.Fatal("WEIR_OUTSIDE must name the folder of outside test data")
	}
	folder := filepath.Join(os.Getenv("WEIR_OUTSIDE"), "flink-cdc")
	query := func(columns, file, format, query string) string {
		inFolder(t, map[string]string{"job.sql": fmt.Sprintf(
			"CREATE TABLE products (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = '%s'); %s",
			columns, filepath.Join(folder, file+".txt"), format, query)})
		return weirtest.Run(t, ".", "sql", "job.sql")
	}
	const debezium = "debezium-data-schema-exclude"
	for file, format := range map[string]string{"maxwell-data": "maxwell-json", "canal-data": "canal-json", debezium: "debezium-json"} {
		// The expected rows are in Flink's internal spelling.
		got := query("id INT NOT NULL, name STRING, description STRING, weight FLOAT", file, format, "SELECT * FROM products")
		got = strings.NewReplacer("[", "(", "]", ")", ", ", ",").Replace(got)
		if want := read(t, filepath.Join(folder, file+".expected")); got != want {
			t.Errorf("%s gave\n%s\nwant\n%s", file, got, want)
		}
	}
	for _, key := range []string{"", ", PRIMARY KEY (id) NOT ENFORCED"} {
		got := query("origin STRING METADATA FROM 'source.table' VIRTUAL, id INT, name STRING, weight DECIMAL(10, 3)"+key, debezium, "debezium-json",
			"SET 'execution.runtime-mode' = 'batch'; SELECT 'changelog_topic', origin, name, SUM(weight) FROM products GROUP BY origin, name")
		if want := read(t, filepath.Join(folder, debezium+".sum-by-name.expected")); sortedLines(got) != sortedLines(want) {
			t.Errorf("the sums%s are\n%s\nwant\n%s", key, got, want)
		}
	}
}
