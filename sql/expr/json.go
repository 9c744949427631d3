package expr

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// jsonPath has a string for each member's name, and an int for each position in an array, from its end if negative.
type jsonPath []any

var (
	pathStart = regexp.MustCompile(`^\s*(?i:(?:lax|strict)\s+)?\$`)
	pathStep  = regexp.MustCompile(`^(?:\.([^.\[\]*()\s'"]+)|\.?\[(?:'([^'\\]*)'|"([^"\\]*)"|(-?\d{1,9}))\])`)
)

func compileJSONPath(text string) (path jsonPath, err error) {
	wrong := fmt.Errorf("%q is not a path of members and positions, such as '$.items[0].name'", text)
	start := pathStart.FindString(text)
	if start == "" {
		return nil, wrong
	}
	for text = strings.TrimSpace(text[len(start):]); text != ""; {
		step := pathStep.FindStringSubmatch(text)
		if step == nil {
			return nil, wrong
		}
		if position, err := strconv.Atoi(step[4]); err == nil {
			path = append(path, position)
		} else {
			path = append(path, step[1]+step[2]+step[3])
		}
		text = text[len(step[0]):]
	}
	return path, nil
}

// find returns nil if the text is not JSON, or has nothing at the path.
func (p jsonPath) find(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return nil
	}
	for _, step := range p {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		position, isPosition := step.(int)
		if position < 0 {
			position += len(array)
		}
		switch {
		case !isPosition:
			value = object[step.(string)]
		case position < 0 || position >= len(array):
			return nil
		default:
			value = array[position]
		}
	}
	return value
}

func jsonValue(s site) (*Expr, error) {
	return withPattern(s, maybeText, compileJSONPath, func(c *call, i int, path jsonPath) {
		switch value := path.find(c.args[0].Text(i)).(type) {
		case string, json.Number, bool:
			c.setData(i, fmt.Append(c.out.Data, value))
		default:
			c.setNull(i)
		}
	})
}
