package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A dataset is a file that is generated from a fixed seed, once. If its name ends in a slash, it is a folder of small files.
type dataset struct {
	name    string
	records int // at -scale 1
	write   func(out *bufio.Writer, records int) error
}

func (d dataset) sized(records int) dataset {
	d.records = records
	return d
}

// load generates a dataset if it is missing, and reads it so that no side waits for the disk.
func (h *harness) load(d dataset) (trial, error) {
	t := trial{records: int(float64(d.records) * h.scale)}
	if d.write == nil {
		return t, nil
	}
	t.input = filepath.Join(h.dir, "data", fmt.Sprint(t.records, "-", d.name))
	if _, err := os.Stat(t.input); err != nil {
		if err := generate(d, t); err != nil {
			return t, err
		}
	}
	err := eachLine(t.input, func([]byte) { t.lines++ })
	return t, err
}

func generate(d dataset, t trial) error {
	log.Print("generating ", t.input)
	if err := os.MkdirAll(filepath.Dir(t.input), 0o755); err != nil {
		return err
	}
	file, err := os.Create(t.input + ".partial")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	if err := errors.Join(d.write(out, t.records), out.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if strings.HasSuffix(d.name, "/") {
		return scatter(file.Name(), t.input)
	}
	return os.Rename(file.Name(), t.input)
}

const linesPerSmallFile = 500

// scatter turns a file into a folder of small ones.
func scatter(path, folder string) error {
	text, err := os.ReadFile(path)
	if err := errors.Join(err, os.Remove(path)); err != nil {
		return err
	}
	n := 0
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(text)), linesPerSmallFile) {
		if err := writeFile(filepath.Join(path, fmt.Sprintf("%06d.jsonl", n)), slices.Concat(lines...)); err != nil {
			return err
		}
		n++
	}
	return os.Rename(path, folder)
}

const (
	epochMillis    = 1_700_006_400_000 // a midnight
	disorderMillis = 500               // within the delay of 1 s that every job declares
	sensorCount    = 10_000
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// eventTime is the time of record i in a stream that is a little out of order.
func eventTime(random *rand.Rand, i, perSecond int) int64 {
	return epochMillis + int64(i)*1000/int64(perSecond) + random.Int64N(disorderMillis)
}

// skewed draws from n keys, of which the first ten make up two fifths of the draws.
func skewed(random *rand.Rand, n int) *rand.Zipf { return rand.NewZipf(random, 1.1, 1, uint64(n-1)) }

// writeEnglish repeats the dictionary's lines. A record is a word; a minute holds about a million.
func writeEnglish(out *bufio.Writer, words int) error {
	lines, err := dictionaryLines()
	if err != nil {
		return err
	}
	random := seeded()
	for i := 0; words > 0; i++ {
		line := lines[i%len(lines)]
		if line.words > words {
			continue
		}
		words -= line.words
		fmt.Fprintf(out, `{"ts":%d,"line":%s}`+"\n", eventTime(random, i, 3000), line.quoted)
	}
	return nil
}

type dictionaryLine struct {
	quoted []byte
	words  int
}

func dictionaryLines() ([]dictionaryLine, error) {
	text, err := readDictionary()
	if err != nil {
		return nil, fmt.Errorf("%w; install Debian's dict-gcide, or set GCIDE to its gcide.dict.dz", err)
	}
	var lines []dictionaryLine
	for line := range strings.Lines(strings.ToValidUTF8(string(text), "")) {
		words := len(strings.Fields(line))
		if words == 0 {
			continue
		}
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(strings.TrimSpace(line)); err != nil {
			return nil, err
		}
		lines = append(lines, dictionaryLine{bytes.TrimSpace(quoted.Bytes()), words})
	}
	return lines, nil
}

func readDictionary() ([]byte, error) {
	path := os.Getenv("GCIDE")
	if path == "" {
		path = "/usr/share/dictd/gcide.dict.dz"
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// Each reading has two fields that no job uses, as real records do.
const (
	readingAsJSON = `{"id":"sensor-%d","ts":%d,"vc":%d,"site":"%s","ok":%t}` + "\n"
	readingAsCSV  = "sensor-%d,%d,%d,%s,%t\n"
)

// readingsIn writes 10,000 readings for each second of event time.
func readingsIn(layout string) func(*bufio.Writer, int) error {
	sites := []string{"north", "harbour", "east-gate", "mill"}
	return func(out *bufio.Writer, records int) error {
		random := seeded()
		sensors := skewed(random, sensorCount)
		for i := range records {
			id := sensors.Uint64()
			fmt.Fprintf(out, layout, id, eventTime(random, i, 10_000), random.IntN(100), sites[id%4], i%50 != 0)
		}
		return nil
	}
}
