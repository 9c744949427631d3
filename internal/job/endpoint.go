package job

import (
	"fmt"
	"maps"

	"github.com/weirstream/weir/connectors"
)

// Options returns the options of a connector that is used outside a job: those of a URL, or of the connector's bare
// name, over those of a properties file, if one is named.
func Options(c connectors.Connector, text, configFile string) (map[string]string, error) {
	l := &loader{Spec: &Spec{Connectors: []connectors.Connector{c}}}
	if configFile != "" {
		var err error
		if l.settings, err = readProperties(configFile); err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
	}
	t, err := l.parseTarget(text, "")
	if err != nil {
		return nil, err
	} else if t.connector.Name != c.Name {
		return nil, fmt.Errorf("give a URL that starts with %s://, or --config", c.Schemes[0])
	}
	values := map[string]string{}
	maps.Copy(values, renamed(c, l.settings))
	maps.Copy(values, t.options)
	return values, nil
}
