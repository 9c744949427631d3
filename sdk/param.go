package sdk

import (
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/abi"
)

// ParamValue is a type that a parameter can have.
type ParamValue interface {
	string | bool | int | int64 | float64 | time.Duration
}

// Param declares a parameter, and returns what --param NAME=VALUE says, or else fallback.
// Call it while the module starts: in an init function, or for a package's variable.
func Param[T ParamValue](name string, fallback T, help string) T {
	return declareParam(abi.Param{Name: name, Help: help, Default: fmt.Sprint(fallback)}, fallback)
}

// RequiredParam is Param for a value without which the job is refused.
func RequiredParam[T ParamValue](name, help string) T {
	return declareParam(abi.Param{Name: name, Help: help, Required: true}, *new(T))
}

// running is set once the host has begun to call functions.
var running bool

func declareParam[T ParamValue](p abi.Param, value T) T {
	if running {
		panic("declare the parameter " + p.Name + " while the module starts, not in one of its functions")
	}
	manifest.Params = append(manifest.Params, p)
	if text, ok := hostParam(p.Name); ok {
		if want, err := parseParam(text, &value); err != nil {
			Fail(fmt.Errorf("--param %s: the value must be %s", p.Name, want))
		}
	}
	return value
}

func parseParam(text string, into any) (want string, err error) {
	switch v := into.(type) {
	case *string:
		*v = text
	case *bool:
		want = "true or false"
		*v, err = strconv.ParseBool(text)
	case *int:
		want = "an integer"
		*v, err = strconv.Atoi(text)
	case *int64:
		want = "an integer"
		*v, err = strconv.ParseInt(text, 10, 64)
	case *float64:
		want = "a number"
		*v, err = strconv.ParseFloat(text, 64)
	case *time.Duration:
		want = "a duration such as 500ms, 30s or 1h30m"
		*v, err = time.ParseDuration(text)
	}
	return want, err
}
