package manual_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/weirtest"
)

var (
	link        = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading     = regexp.MustCompile(`^#+ (.+)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// hasAnchor names headings as GitHub does.
func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(p.prose, func(line string) bool {
		title := heading.FindStringSubmatch(strings.ToLower(line))
		return title != nil && strings.ReplaceAll(notInAnchor.ReplaceAllString(title[1], ""), " ", "-") == anchor
	})
}

func TestLinksResolveAndReachEveryPage(t *testing.T) {
	linked := map[string]bool{}
	for _, p := range allPages(t) {
		for i, line := range p.prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(match[1], "://") {
					continue
				}
				file, anchor, _ := strings.Cut(match[1], "#")
				target := p.path
				if file != "" {
					target = path.Join(path.Dir(p.path), file)
					linked[target] = true
				}
				if _, err := os.Stat(filepath.Join(weirtest.Root(t), target)); err != nil {
					t.Errorf("%s:%d: there is no %s", p.path, i+1, target)
				} else if anchor != "" && !readPage(t, target).hasAnchor(anchor) {
					t.Errorf("%s:%d: %s has no heading for #%s", p.path, i+1, target, anchor)
				}
			}
		}
	}
	for _, p := range readPages(t, "docs") {
		if !linked[p.path] {
			t.Errorf("no page links to %s", p.path)
		}
	}
}
