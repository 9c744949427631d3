package job

import (
	"maps"
	"slices"
	"strings"
)

// addStorageSettings gives a path on S3 the options that the script has SET, and that it does not set itself.
func (l *loader) addStorageSettings(path string, options map[string]string) {
	if l.script == nil || !strings.HasPrefix(strings.ToLower(urlStart.FindString(path)), "s3") {
		return
	}
	// Flink has both s3.access-key and s3.access.key.
	plain := strings.NewReplacer("-", ".").Replace
	own := slices.Collect(maps.Keys(options))
	for name, value := range l.script.StorageOptions() {
		if !slices.ContainsFunc(own, func(other string) bool { return plain(other) == plain(name) }) {
			options[name] = value
		}
	}
}
