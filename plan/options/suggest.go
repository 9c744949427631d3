package options

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"
)

// Suggest puts the candidate nearest to name into format, or returns "" if none is near.
func Suggest(name string, candidates []string, format string) string {
	name = strings.ToLower(name)
	best, least := "", max(2, len(name)/3)+1
	for _, c := range candidates {
		lower := strings.ToLower(c)
		distance := smetrics.WagnerFischer(name, lower, 1, 1, 1)
		if strings.HasSuffix(lower, "."+name) || strings.HasSuffix(name, "."+lower) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(c) {
			best, least = c, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(format, best)
}
