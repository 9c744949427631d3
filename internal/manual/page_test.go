// Package manual_test holds the manual to the product: its links resolve, its flags exist, and its commands work.
package manual_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

var codeSpan = regexp.MustCompile("`([^`]+)`")

// page is a Markdown file.
type page struct {
	// path starts at the top of the repository.
	path string
	// prose is the text outside the blocks, whose lines are left blank.
	prose  []string
	blocks []block
}

// block is fenced code.
type block struct {
	language string
	lines    []string
	// start is the number of the line with its opening fence.
	start int
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(weirtest.Root(t), path))
	weirtest.Must(t, err)
	p := page{path: path}
	var open *block
	for i, line := range strings.Split(string(text), "\n") {
		language, fence := strings.CutPrefix(line, "```")
		switch {
		case fence && open == nil:
			open = &block{language: language, start: i + 1}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.lines = append(open.lines, line)
		default:
			p.prose = append(p.prose, line)
			continue
		}
		p.prose = append(p.prose, "")
	}
	if open != nil {
		t.Fatalf("%s:%d: the block is not closed", path, open.start)
	}
	return p
}

// readPages reads the Markdown files among some files and under some folders.
func readPages(t *testing.T, roots ...string) (pages []page) {
	t.Helper()
	for _, root := range roots {
		weirtest.Must(t, fs.WalkDir(os.DirFS(weirtest.Root(t)), root, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				pages = append(pages, readPage(t, path))
			}
			return err
		}))
	}
	return pages
}

func allPages(t *testing.T) []page {
	return readPages(t, "README.md", "CHANGELOG.md", "docs", "examples", "services")
}
