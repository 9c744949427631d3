package filesystem_test

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/weirstream/weir/connectors/conformance"
	"github.com/weirstream/weir/connectors/filesystem"
	"github.com/weirstream/weir/connectors/storage"
	"github.com/weirstream/weir/plan/options"
)

// place is an empty folder on some file system.
type place struct {
	folder  string
	options map[string]string
	broken  conformance.Break
}

func (p place) store(t *testing.T) storage.Store {
	store, err := storage.New(p.folder, options.New(p.options))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return storage.Patient(store, nil)
}

func (p place) with(name string, more map[string]string) map[string]string {
	values := map[string]string{"path": p.folder + "/" + name, "format": "json"}
	maps.Copy(values, p.options)
	maps.Copy(values, more)
	return values
}

// visible returns the content of the files in a folder that are not hidden, in name order.
func visible(t *testing.T, store storage.Store) []byte {
	entries, err := store.List(t.Context(), "")
	must(t, err)
	var all []byte
	for _, e := range entries {
		if !strings.HasPrefix(path.Base(e.Name), ".") {
			file, err := store.Open(t.Context(), e.Name, 0)
			must(t, err)
			data, err := io.ReadAll(file)
			must(t, err)
			must(t, file.Close())
			all = append(all, data...)
		}
	}
	return all
}

func conformSink(t *testing.T, newPlace func(*testing.T) place, name string, more map[string]string) {
	conformance.Sink(t, filesystem.Connector, func(t *testing.T) conformance.Target {
		p := newPlace(t)
		store := p.store(t)
		return conformance.Target{
			Options: p.with(name, more), Break: p.broken,
			Rows: func() []conformance.Row { return conformance.ParseJSON(t, visible(t, store)) },
		}
	})
}

func conformSource(t *testing.T, newPlace func(*testing.T) place, more map[string]string) {
	conformance.Source(t, filesystem.Connector, func(t *testing.T) conformance.Origin {
		p, files := newPlace(t), 0
		store := p.store(t)
		return conformance.Origin{Options: p.with("", more), Break: p.broken, Add: func(rows []conformance.Row) {
			var lines []byte
			for _, r := range rows {
				lines = append(append(lines, r.JSON()...), '\n')
			}
			files++
			must(t, store.Write(t.Context(), fmt.Sprintf("%03d.jsonl", files), storage.Bytes(lines)))
		}}
	})
}

// localPlace breaks by putting a file where the folder was.
func localPlace(t *testing.T) place {
	folder := t.TempDir() + "/data"
	must(t, os.Mkdir(folder, 0o777))
	return place{folder: folder, broken: func() func() {
		must(t, os.Rename(folder, folder+".away"))
		must(t, os.Symlink(os.DevNull+"/nothing", folder))
		return func() {
			must(t, os.Remove(folder))
			must(t, os.Rename(folder+".away", folder))
		}
	}}
}

func TestConformance(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"folder":  func(t *testing.T) { conformSource(t, localPlace, nil) },
		"watched": func(t *testing.T) { conformSource(t, localPlace, map[string]string{"source.monitor-interval": "10ms"}) },
		"parts":   func(t *testing.T) { conformSink(t, localPlace, "", nil) },
		"rolling": func(t *testing.T) {
			conformSink(t, localPlace, "", map[string]string{"sink.rolling-policy.file-size": "1500"})
		},
		"file":   func(t *testing.T) { conformSink(t, localPlace, "out.jsonl", nil) },
		"append": func(t *testing.T) { conformSink(t, localPlace, "out.jsonl", map[string]string{"sink.mode": "append"}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
