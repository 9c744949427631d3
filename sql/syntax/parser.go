package syntax

import (
	"strings"
	"unicode/utf8"
)

// Parse reads a whole script. Its error is a *Mistake.
func Parse(text string) ([]Statement, error) {
	if len(text) > MaxScriptBytes {
		return nil, Errorf(0, "the script is larger than the limit of %d MiB", MaxScriptBytes>>20)
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return nil, Errorf(Pos(i), "the script is not UTF-8 text; save it as UTF-8")
		}
	}
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	statements := p.script()
	if p.err != nil {
		return nil, p.err
	}
	return statements, nil
}

// parser descends recursively. The first mistake sticks and moves it to the end of the script,
// where every rule returns at once, so the rules need not pass errors up.
type parser struct {
	tokens []token
	at     int
	depth  int
	err    error
}

func (p *parser) failAt(pos Pos, format string, args ...any) {
	if p.err == nil {
		p.err = Errorf(pos, format, args...)
	}
	p.at = len(p.tokens) - 1
}

func (p *parser) fail(format string, args ...any) { p.failAt(p.pos(), format, args...) }

func (p *parser) expected(what string) {
	if p.sees("/*+") {
		p.fail("a hint stands right after SELECT or a table's name; a comment starts with /* and no +")
	}
	p.fail("expected %s, found %s", what, p.peek(0))
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (p *parser) pos() Pos { return p.peek(0).pos }

func (p *parser) take() token {
	t := p.peek(0)
	p.at = min(p.at+1, len(p.tokens)-1)
	return t
}

// sees reports whether these keywords and signs come next.
func (p *parser) sees(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) accept(keys ...string) bool {
	if !p.sees(keys...) {
		return false
	}
	p.at += len(keys)
	return true
}

// acceptAny takes one of the keys and returns it, or returns "".
func (p *parser) acceptAny(keys ...string) string {
	for _, key := range keys {
		if p.accept(key) {
			return key
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.expected(`"` + key + `"`)
		}
	}
}

// descend counts a level of nesting, and returns the call that leaves it.
func (p *parser) descend() func() {
	if p.depth++; p.depth > maxDepth {
		p.failTooDeep(p.pos())
	}
	return func() { p.depth-- }
}

func (p *parser) failTooDeep(pos Pos) {
	p.failAt(pos, "this nests deeper than the limit of %d levels", maxDepth)
}

func commaList[T any](p *parser, item func() T) []T {
	list := []T{item()}
	for p.accept(",") {
		list = append(list, item())
	}
	return list
}

func bracketed[T any](p *parser, open, closing string, item func() T) []T {
	p.expect(open)
	list := commaList(p, item)
	if !p.accept(closing) {
		p.expected(`"," or "` + closing + `"`)
	}
	return list
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Flink reserves hundreds of words. Only those that would make this grammar ambiguous are reserved here.
var reserved = wordSet(`AND AS BETWEEN BY CASE CREATE CROSS DISTINCT ELSE END EXCEPT FALSE FETCH FOR FROM FULL GROUP HAVING
	IN INNER INSERT INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE NATURAL NOT NULL ON OR ORDER OVER
	QUALIFY RIGHT SELECT TABLE THEN TRUE UNION USING WHEN WHERE WINDOW WITH`)

func (p *parser) seesName() bool {
	t := p.peek(0)
	return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key]
}

func (p *parser) name() Name {
	if t := p.peek(0); t.kind == wordToken && reserved[t.key] {
		p.fail("expected a name, found the keyword %s; as a name it needs back quotes: `%s`", t.key, t.text)
	} else if !p.seesName() {
		p.expected("a name")
	}
	t := p.take()
	return Name{t.pos, t.text}
}

func (p *parser) names() []Name { return bracketed(p, "(", ")", p.name) }

// objectName reads the name of a table, view or function. There is one catalog, with one database.
func (p *parser) objectName() Name {
	name := p.name()
	for p.accept(".") {
		if !isDefaultNamespace(name.Text) {
			p.failAt(name.Pos, "catalogs and databases are not supported; use the bare name")
		}
		name = p.name()
	}
	return name
}

func isDefaultNamespace(name string) bool {
	return name == "default_catalog" || name == "default_database"
}

func (p *parser) quotedText(what string) Name {
	if p.peek(0).kind != stringToken {
		p.fail("expected %s in single quotes", what)
	}
	t := p.take()
	return Name{t.pos, t.text}
}
