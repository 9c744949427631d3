package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fakeSide gives the rows as its results, takes the seconds one per run, and logs each run.
func fakeSide(name string, peer bool, ran *[]string, rows string, seconds ...float64) side {
	return side{name: name, peer: peer, measure: func(*harness, trial) (sample, error) {
		*ran = append(*ran, name)
		s := sample{Records: 100, Seconds: seconds[0], CPUSeconds: seconds[0]}
		seconds = seconds[1:]
		for row := range strings.FieldsSeq(rows) {
			s.Output.add([]byte(row))
		}
		return s, nil
	}}
}

func TestSidesTakeTurnsAndGiveMedians(t *testing.T) {
	var ran []string
	h := &harness{dir: t.TempDir(), runs: 3, peerRuns: 1}
	c := benchCase{sides: []side{fakeSide("weir", false, &ran, "a b", 9, 1, 2), fakeSide("peer", true, &ran, "b a", 20)}}
	r, err := h.runCase(c)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"weir", "peer", "weir", "weir"}; !slices.Equal(ran, want) {
		t.Errorf("ran %v, want %v", ran, want)
	}
	if got := ratios(r.medians, "peer", 5)[0].cells(); got[1] != "10.0×" || got[3] != "met" {
		t.Errorf("got the figure %q, want 10.0× and met", got)
	}
	if _, err := h.runCase(c); err != nil || len(ran) != 4 {
		t.Errorf("a second case with the same sides gave %v and ran %v, want no more runs", err, ran)
	}
}

func TestRerunIsComparedWithTheSavedPeer(t *testing.T) {
	var ran []string
	dir := t.TempDir()
	rerun := func(peerRuns int, rows string) error {
		h := &harness{dir: dir, runs: 1, peerRuns: peerRuns}
		_, err := h.runCase(benchCase{sides: []side{fakeSide("weir", false, &ran, rows, 1), fakeSide("peer", true, &ran, "a b", 1)}})
		return err
	}
	if err := rerun(0, "a b"); err == nil {
		t.Error("a peer that never ran was accepted")
	}
	for _, peerRuns := range []int{1, 0} {
		if err := rerun(peerRuns, "a b"); err != nil {
			t.Fatal(err)
		}
	}
	for _, wrong := range []string{"a", "a c", "a a", "a b b"} {
		if err := rerun(0, wrong); err == nil || !strings.Contains(err.Error(), "differ") {
			t.Errorf("the rows %q against a and b gave %v, want a disagreement", wrong, err)
		}
	}
}

func TestMissedTargetIsShown(t *testing.T) {
	for _, f := range []figure{{value: 4.99, bound: atLeast, target: 5}, {value: 201, bound: atMost, target: 200}} {
		if got := f.cells(); got[3] != "missed" {
			t.Errorf("got %q, want missed", got)
		}
	}
}

func TestUpdatePageReplacesOnlyTheTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	page := func(tables string) string {
		return "before\n<!-- begin results -->\n" + tables + "<!-- end results -->\nafter\n"
	}
	if err := writeFile(path, []byte(page("old\n"))); err != nil {
		t.Fatal(err)
	}
	if err := updatePage(path, "new\n"); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != page("new\n") {
		t.Errorf("got %q, want %q", got, page("new\n"))
	}
}
