package expr

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/record"
)

// maxSize is the most operators and operands that an expression may have. Each holds a column's worth of memory.
const maxSize = 20_000

// site is one call of a function, with its arguments checked.
type site struct {
	Env
	name, unit string
	args       []*Expr
}

type function struct {
	// parameters has a letter for each: s string, i integer, n number, f number as DOUBLE, b condition, t time, a any.
	// Those after a ? are optional, and a final * repeats the last.
	parameters string
	bind       func(site) (*Expr, error)
}

// rowFunction is a function of a fixed type that is NULL when any argument is.
func rowFunction(parameters string, t *record.Type, compute func(c *call, i int)) function {
	return function{parameters, func(s site) (*Expr, error) { return strict(s.name, t, eachRow(compute), s.args...), nil }}
}

func volatile(f function) function {
	return function{f.parameters, func(s site) (*Expr, error) {
		e, err := f.bind(s)
		e.volatile = true
		return e, err
	}}
}

// functions is filled in init because some functions are written in terms of others.
var functions = map[string]function{}

func init() {
	for names, f := range map[string]function{
		"+,-,*,/,%,MOD":             {"aa", arithmetic},
		"UNARY -,UNARY +":           {"a", signed},
		"=,<>,<,<=,>,>=":            {"aa", comparison},
		"AND,OR":                    {"bb*", func(s site) (*Expr, error) { return connective(s.name, s.args...), nil }},
		"NOT":                       {"b", not},
		"IS NULL":                   {"a", isNull},
		"IS TRUE,IS FALSE":          {"b", isTruth},
		"IS DISTINCT FROM":          {"aa", isDistinct},
		"BETWEEN,BETWEEN SYMMETRIC": {"aaa", between},
		"IN":                        {"aa*", in},
		"CASE":                      {"baa*", caseOf},
		"IF":                        {"baa", caseOf},
		"COALESCE":                  {"a*", coalesce},
		"IFNULL":                    {"aa", coalesce},
		"NULLIF":                    {"aa", nullIf},
		"GREATEST,LEAST":            {"a*", extreme},

		"ABS":                {"n", absolute.bind},
		"SIGN":               {"n", sign.bind},
		"FLOOR,CEIL,CEILING": {"a", floorOrCeiling},
		"ROUND":              {"n?i", round},
		"POWER":              power,
		"SQRT":               ofDouble(math.Sqrt),
		"EXP":                ofDouble(math.Exp),
		"LN":                 ofDouble(math.Log),
		"LOG10":              ofDouble(log10),
		"RAND":               random,

		"||,CONCAT":                    rowFunction("s*", text, concat),
		"CONCAT_WS":                    {"ss*", concatWithSeparator},
		"CHAR_LENGTH,CHARACTER_LENGTH": rowFunction("s", integer32, charLength),
		"UPPER,LOWER":                  {"s", changeCase},
		"INITCAP":                      rowFunction("s", text, initCap),
		"REVERSE":                      rowFunction("s", text, reverse),
		"SUBSTRING,SUBSTR":             rowFunction("si?i", maybeText, substring),
		"LEFT":                         rowFunction("si", text, left),
		"RIGHT":                        rowFunction("si", text, right),
		"TRIM,LTRIM,RTRIM,BTRIM":       {"s?s", trim},
		"POSITION,LOCATE":              rowFunction("ss?i", integer32, locate(0)),
		"INSTR":                        rowFunction("ss", integer32, locate(1)),
		"STARTSWITH":                   textTest(bytes.HasPrefix),
		"ENDSWITH":                     textTest(bytes.HasSuffix),
		"REPLACE":                      rowFunction("sss", text, replace),
		"LPAD":                         rowFunction("sis", maybeText, pad(true)),
		"RPAD":                         rowFunction("sis", maybeText, pad(false)),
		"REPEAT":                       rowFunction("si", text, repeatText),
		"SPLIT_INDEX":                  rowFunction("ssi", maybeText, splitIndex),
		"SPLIT":                        {"ss", split},
		"MD5":                          rowFunction("s", text, md5Of),
		"SHA256":                       rowFunction("s", text, sha256Of),
		"UUID":                         volatile(rowFunction("", text, uuid)),
		"LIKE":                         {"ss?s", like},
		"REGEXP":                       {"ss", regexpTest},
		"REGEXP_EXTRACT":               {"ss?i", regexpExtract},
		"REGEXP_REPLACE":               {"sss", regexpReplace},
		"JSON_VALUE":                   {"ss", jsonValue},

		"PROCTIME,NOW,CURRENT_TIMESTAMP,CURRENT_ROW_TIMESTAMP": clock(timestampOf(record.TimestampLTZ, 3)),

		"LOCALTIMESTAMP":         clock(timestampOf(record.Timestamp, 3)),
		"CURRENT_DATE":           clock(record.Of(record.Date)),
		"CURRENT_TIME,LOCALTIME": clock(record.Of(record.Time)),
		"EXTRACT":                {"t", extract},
		"YEAR":                   extracting("YEAR"),
		"QUARTER":                extracting("QUARTER"),
		"MONTH":                  extracting("MONTH"),
		"WEEK":                   extracting("WEEK"),
		"DAYOFYEAR":              extracting("DOY"),
		"DAYOFMONTH":             extracting("DAY"),
		"DAYOFWEEK":              extracting("DOW"),
		"HOUR":                   extracting("HOUR"),
		"MINUTE":                 extracting("MINUTE"),
		"SECOND":                 extracting("SECOND"),
		"TIMESTAMPADD":           {"it", timestampAdd},
		"TIMESTAMPDIFF":          {"tt", timestampDiff},
		"DATE_FORMAT":            {"as", dateFormat},
		"FROM_UNIXTIME":          {"n?s", fromUnixTime},
		"UNIX_TIMESTAMP":         {"?ss", unixTimestamp},
		"TO_TIMESTAMP":           {"s?s", toTimestamp},
		"TO_DATE":                {"s?s", toDate},
		"TO_TIMESTAMP_LTZ":       {"a?as", toTimestampLTZ},
		"CONVERT_TZ":             {"sss", convertZone},

		"[]":             {"aa", element},
		"CARDINALITY":    {"a", cardinality},
		"ARRAY_CONTAINS": {"aa", arrayContains},
		"ROW":            {"a*", rowOf},
		"ARRAY,MAP":      {"a*", collectionOf},
	} {
		for name := range strings.SplitSeq(names, ",") {
			functions[name] = f
		}
	}
}

// Names returns the names of the functions and operators, sorted.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Exists reports whether Call knows the name.
func Exists(name string) bool { return functions[name].bind != nil }

// Call applies a function or operator that exists. Unit is its keyword argument, if it has one.
func (env Env) Call(name, unit string, args ...*Expr) (*Expr, error) {
	f := functions[name]
	args, err := env.checkArguments(name, f.parameters, args)
	if err != nil {
		return nil, err
	}
	e, err := f.bind(site{env, name, unit, args})
	if err != nil {
		return nil, err
	}
	if e.size > maxSize {
		return nil, fmt.Errorf("the expression has more than the limit of %d parts", maxSize)
	}
	return fold(e)
}

type parameter struct {
	what    string
	accepts func(*Expr) bool
	ofNull  record.Kind
}

var parameters = map[byte]parameter{
	's': {"a string", func(e *Expr) bool { return e.is(record.String) }, record.String},
	'i': {"an integer", (*Expr).isInteger, record.Int32},
	'n': {"a number", (*Expr).isNumeric, record.Int32},
	'f': {"a number", (*Expr).isNumeric, record.Float64},
	'b': {"a condition", func(e *Expr) bool { return e.is(record.Bool) }, record.Bool},
	't': {"a date, time or timestamp", isTime, record.Timestamp},
}

func (env Env) checkArguments(name, letters string, args []*Expr) ([]*Expr, error) {
	letters, repeats := strings.CutSuffix(letters, "*")
	required, optional, _ := strings.Cut(letters, "?")
	letters = required + optional
	if len(args) < len(required) || len(args) > len(letters) && !repeats {
		count := fmt.Sprint(len(required))
		if repeats {
			count += " or more"
		} else if optional != "" {
			count += fmt.Sprint(" to ", len(letters))
		}
		if count == "1" {
			return nil, fmt.Errorf("%s takes 1 argument, not %d", name, len(args))
		}
		return nil, fmt.Errorf("%s takes %s arguments, not %d", name, count, len(args))
	}
	args = slices.Clone(args)
	for i, arg := range args {
		letter := letters[min(i, len(letters)-1)]
		switch p, typed := parameters[letter]; {
		case !typed:
		case arg.class == untypedNull:
			args[i] = nullOf(record.Of(p.ofNull))
		case !p.accepts(arg):
			return nil, fmt.Errorf("%s takes %s here, and %s is %s", name, p.what, arg, arg.TypeName())
		case letter == 'f':
			args[i] = env.widen(arg, record.Of(record.Float64))
		}
	}
	return args, nil
}
