package rabbitmq

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/weirstream/weir/plan/options"
)

// maxShort is the most bytes that AMQP allows in a name, a routing key or a property.
const maxShort = 255

var errTooLong = fmt.Errorf("is longer than AMQP's limit of %d bytes", maxShort)

func checkShort(set options.Set, option, value string) {
	if len(value) > maxShort {
		set.Failf(option, "%v", errTooLong)
	}
}

func readShort(set options.Set, option string) string {
	value := set.String(option, "")
	checkShort(set, option, value)
	return value
}

// textArguments are those of the broker's own that hold a name, which may look like a number.
var textArguments = []string{"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-stream-filter"}

// readTable reads all options of a set as AMQP fields. It returns nil if there are none.
func readTable(set options.Set) (table amqp.Table) {
	for _, name := range set.Names() {
		if table == nil {
			table = amqp.Table{}
		}
		checkShort(set, name, name)
		value, err := parseField(name, set.String(name, ""))
		if err != nil {
			set.Failf(name, "%v", err)
		}
		table[name] = value
	}
	return table
}

// parseField gives a value the type after its "::". Without one, the broker's own x- arguments are numbers or
// booleans if they look so, and all else is text.
func parseField(name, text string) (any, error) {
	if value, ok := strings.CutSuffix(text, "::string"); ok {
		return value, nil
	}
	number, isInt := strings.CutSuffix(text, "::int")
	truth, isBoolean := strings.CutSuffix(text, "::boolean")
	guess := strings.HasPrefix(name, "x-") && !slices.Contains(textArguments, name)
	if n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil && (isInt || guess) {
		return n, nil
	}
	if truth = strings.TrimSpace(truth); (truth == "true" || truth == "false") && (isBoolean || guess) {
		return truth == "true", nil
	}
	if isInt || isBoolean {
		return nil, errors.New("the value before :: is not of that type")
	}
	return text, nil
}
