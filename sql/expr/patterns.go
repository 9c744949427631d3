package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// withPattern binds a function whose second argument is a pattern. A constant one is checked now. Otherwise each
// worker keeps the last that it compiled.
func withPattern[P any](s site, t *record.Type, compile func(string) (P, error), compute func(c *call, i int, pattern P)) (*Expr, error) {
	if arg := s.args[1]; arg.IsConstant() {
		pattern, err := compile(arg.value.Text(0))
		return strict(s.name, t, eachRow(func(c *call, i int) { compute(c, i, pattern) }), s.args...), err
	}
	return strictStateful(s.name, t, func(*plan.Worker) kernel {
		source := ""
		pattern, err := compile(source)
		return eachRow(func(c *call, i int) {
			if next := c.args[1].Text(i); next != source {
				source = strings.Clone(next)
				pattern, err = compile(source)
			}
			if err != nil {
				c.fail(i, err)
			} else {
				compute(c, i, pattern)
			}
		})
	}, s.args...), nil
}

func like(s site) (*Expr, error) {
	escape := rune(-1)
	if len(s.args) > 2 {
		if !s.args[2].IsConstant() || utf8.RuneCountInString(s.args[2].value.Text(0)) != 1 {
			return nil, errors.New("ESCAPE takes one character in quotes")
		}
		escape, _ = utf8.DecodeRuneInString(s.args[2].value.Text(0))
	}
	return withPattern(s, boolean,
		func(pattern string) (func(string) bool, error) { return compileLike(pattern, escape) },
		func(c *call, i int, matches func(string) bool) { c.out.Ints[i] = flag(matches(c.args[0].Text(i))) })
}

// compileLike searches for the pieces between the % signs. Only a pattern with _ needs a regular expression.
func compileLike(pattern string, escape rune) (func(string) bool, error) {
	var pieces []string
	var piece, expression strings.Builder
	escaped, anyOne := false, false
	for _, r := range pattern {
		switch {
		case escaped && r != '%' && r != '_' && r != escape:
			return nil, fmt.Errorf("in a pattern, %c must be followed by %%, _ or itself", escape)
		case !escaped && r == escape:
			escaped = true
		case !escaped && r == '%':
			pieces = append(pieces, piece.String())
			piece.Reset()
			expression.WriteString(".*")
		case !escaped && r == '_':
			anyOne = true
			expression.WriteString(".")
		default:
			escaped = false
			piece.WriteRune(r)
			expression.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	last := piece.String()
	switch {
	case escaped:
		return nil, fmt.Errorf("the pattern ends in its escape character %c", escape)
	case anyOne:
		re, err := compileRegexp("(?s)^" + expression.String() + "$")
		return re.MatchString, err
	case len(pieces) == 0:
		return func(s string) bool { return s == last }, nil
	}
	return func(s string) bool {
		s, ok := strings.CutPrefix(s, pieces[0])
		for i := 1; ok && i < len(pieces); i++ {
			_, s, ok = strings.Cut(s, pieces[i])
		}
		return ok && strings.HasSuffix(s, last)
	}, nil
}

var escapes = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.`)

func compileRegexp(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(escapes.ReplaceAllStringFunc(pattern, func(escape string) string {
		if len(escape) == len(`\u0000`) { // Java's spelling
			return `\x{` + escape[2:] + "}"
		}
		return escape
	}))
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2's, which has no lookaround or backreferences", err)
	}
	return re, nil
}

func regexpTest(s site) (*Expr, error) {
	return withPattern(s, boolean, compileRegexp, func(c *call, i int, re *regexp.Regexp) {
		c.out.Ints[i] = flag(re.Match(c.args[0].Bytes(i)))
	})
}

func regexpExtract(s site) (*Expr, error) {
	return withPattern(s, maybeText, compileRegexp, func(c *call, i int, re *regexp.Regexp) {
		match, group := re.FindSubmatchIndex(c.args[0].Bytes(i)), 2*c.intOr(2, i, 0)
		if group < 0 || group >= len(match) || match[group] < 0 {
			c.setNull(i)
		} else {
			c.setPart(i, match[group], match[group+1])
		}
	})
}

// As in Flink, a $ in the replacement is only a $.
func regexpReplace(s site) (*Expr, error) {
	return withPattern(s, text, compileRegexp, func(c *call, i int, re *regexp.Regexp) {
		value, data, done := c.args[0].Bytes(i), c.out.Data, 0
		for _, match := range re.FindAllIndex(value, -1) {
			data, done = append(append(data, value[done:match[0]]...), c.args[2].Bytes(i)...), match[1]
			if len(data)-len(c.out.Data) > maxValueSize {
				break
			}
		}
		c.setData(i, append(data, value[done:]...))
	})
}
