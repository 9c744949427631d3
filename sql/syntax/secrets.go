package syntax

import "regexp"

// These work on the text, not on tokens, because the mistake being shown may be a missing quote.
var (
	secretOption = regexp.MustCompile(
		`(?i)['"` + "`" + `][\w.-]*(?:password|secret|jaas|token|credential|\.key|-key)[\w.-]*['"` + "`" +
			`]?\s*[=:]?\s*('(?:[^']|'')*'[^\s,;)]*|[^\r\n]*)`)
	secretInURL = regexp.MustCompile(`(?i)://[^/:@'\s]*:([^'\s]*)@|password=([^&'\s]*)`)
)

// hideValues returns text[:end] with stars for whatever may be a secret, since an excerpt ends up in logs.
func hideValues(text string, end int) string {
	shown := []byte(text[:end])
	for _, pattern := range []*regexp.Regexp{secretOption, secretInURL} {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			for group := 2; group < len(match); group += 2 {
				for i := match[group]; i >= 0 && i < min(match[group+1], end); i++ {
					if shown[i] != '\'' {
						shown[i] = '*'
					}
				}
			}
		}
	}
	return string(shown)
}
