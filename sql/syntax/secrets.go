package syntax

import "regexp"

const secretName = `[\w.-]*(?:password|passphrase|secret|jaas|token|credential|authorization|user[.-]info|apikey|\.key|-key)[\w.-]*`

// These work on the text, not on tokens, because the mistake being shown may be a missing quote.
var (
	secretOption = regexp.MustCompile(
		`(?i)['"` + "`" + `]` + secretName + `['"` + "`" +
			`]?\s*[=:]?\s*('(?:[^']|'')*'[^\s,;)]*|[^\r\n]*)`)
	// A SET needs no quotes around its name, and an option's may have been forgotten.
	secretUnquoted = regexp.MustCompile(
		`(?i)\bSET\s+` + secretName + `\s*[=:]?\s*([^\r\n]*)|[(,]\s*` + secretName + `'?\s*=\s*('(?:[^']|'')*'?|"[^\r\n]*)`)
	secretInURL = regexp.MustCompile(`(?i)://[^/:@'\s]*:([^'\s]*)@|password=([^&'\s]*)`)
)

// hideValues returns text[:end] with stars for whatever may be a secret, since an excerpt ends up in logs.
func hideValues(text string, end int) string {
	shown := []byte(text[:end])
	for _, pattern := range []*regexp.Regexp{secretOption, secretUnquoted, secretInURL} {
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
