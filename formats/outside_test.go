//go:build e2e

package formats_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// outside returns the files of public test data that match a pattern, and fails unless there are so many.
func outside(t *testing.T, pattern string, count int) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(os.Getenv("WEIR_OUTSIDE"), pattern))
	if err != nil || len(paths) != count {
		t.Fatalf("$WEIR_OUTSIDE has %d files that match %s, not %d", len(paths), pattern, count)
	}
	return paths
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestCSVSpectrum(t *testing.T) {
	for _, path := range outside(t, "csv-spectrum/csvs/*.csv", 11) {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		var rows []map[string]string
		if err := json.Unmarshal([]byte(contentOf(t, outside(t, "csv-spectrum/json/"+name+".json", 1)[0])), &rows); err != nil {
			t.Fatal(err)
		}
		names := slices.Sorted(maps.Keys(rows[0]))
		var want []string
		for _, row := range rows {
			var values []string
			for _, name := range names {
				values = append(values, row[name])
			}
			want = append(want, "+I["+strings.Join(values, ", ")+"]")
		}
		checkFiles(t, []fileCase{{name, "csv", strings.Join(names, " string,") + " string", contentOf(t, path), strings.Join(want, "\n")}})
	}
}

func TestJSONTestSuite(t *testing.T) {
	f := mustCreate(t, "json", "s string?, n long?")
	for _, path := range outside(t, "jsontestsuite-y/y_*.json", 95) {
		content := contentOf(t, path)
		// Under "s" a value is converted, under "x" only validated, and inside brackets a string is not unescaped.
		for _, message := range []string{`{"s":` + content + `}`, `{"x":` + content + `}`, `{"s":` + strings.Trim(content, "[] \n") + `}`} {
			if want, ok := standardJSON(message); ok {
				expect(t, readMessages(f, message, message), want+"\n"+want)
			} else if strings.Contains(message, content) {
				t.Errorf("%s is not JSON", path)
			}
		}
	}
}

func TestFlinkChangelogs(t *testing.T) {
	for format, name := range map[string]string{
		"maxwell-json": "maxwell-data", "canal-json": "canal-data", "debezium-json": "debezium-data-schema-exclude",
	} {
		f := mustCreate(t, format, "id int, name string?, description string?, weight float?")
		file := contentOf(t, outside(t, "flink-cdc/"+name+".txt", 1)[0])
		got := strings.NewReplacer("[", "(", "]", ")", ", ", ",").Replace(readFile(f, file, 1000))
		expect(t, fmt.Sprintln(got), contentOf(t, outside(t, "flink-cdc/"+name+".expected", 1)[0]))
	}
}
