package syntax

import (
	"encoding/hex"
	"strings"
)

var (
	bareFunctions = wordSet("CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME LOCALTIMESTAMP LOCALTIME")
	// otherKeywords are those among the arguments of Flink's JSON functions, OVERLAY and ordered aggregates.
	otherKeywords = wordSet("VALUE DEFAULT NULL ERROR ABSENT RETURNING WITH WITHOUT PLACING ORDER")
	timeUnits     = wordSet("YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND NANOSECOND DOW DOY ISODOW EPOCH")
)

func (p *parser) primary() *Expr {
	if e := p.literal(); e != nil {
		return e
	}
	t := p.peek(0)
	switch {
	case p.sees("("):
		p.refuseSubquery()
		list := bracketed(p, "(", ")", p.expr)
		if len(list) == 1 {
			return list[0]
		}
		return p.call(t.pos, "ROW", list...)
	case p.accept("CASE"):
		return p.caseExpr(t.pos)
	case p.sees("ARRAY", "["), p.sees("MAP", "["):
		p.take()
		return p.call(t.pos, t.key, bracketed(p, "[", "]", p.expr)...)
	case p.peek(1).key == "(" && (p.seesName() || t.key == "LEFT" || t.key == "RIGHT"):
		return p.function()
	case bareFunctions[t.key]:
		return p.call(t.pos, p.take().key)
	case p.seesName():
		return &Expr{Pos: t.pos, Kind: Ident, Text: p.take().text}
	}
	p.expected("an expression")
	return &Expr{Pos: t.pos, Kind: Null}
}

func (p *parser) literal() *Expr {
	t, next := p.peek(0), p.peek(1)
	e := &Expr{Pos: t.pos, Text: t.text}
	switch {
	case t.kind == numberToken:
		e.Kind = Number
	case t.kind == stringToken:
		e.Kind = String
	case t.key == "TRUE", t.key == "FALSE":
		e.Kind, e.Text = Boolean, t.key
	case t.key == "NULL":
		e.Kind = Null
	case t.key == "INTERVAL" && (next.kind == stringToken || next.kind == numberToken || next.key == "-"):
		return p.interval()
	case next.kind != stringToken:
		return nil
	case t.key == "DATE", t.key == "TIME", t.key == "TIMESTAMP":
		e.Kind, e.Text, e.Type = Temporal, next.text, &Type{Pos: t.pos, Name: p.take().key}
	case t.key == "X":
		decoded, err := hex.DecodeString(next.text)
		if err != nil {
			p.fail("a binary literal holds pairs of hexadecimal digits")
		}
		e.Kind, e.Text = Bytes, string(decoded)
		p.take()
	default:
		return nil
	}
	p.take()
	return e
}

func (p *parser) interval() *Expr {
	e := &Expr{Pos: p.take().pos, Kind: Interval}
	if p.accept("-") {
		e.Text = "-"
	}
	e.Text += p.take().text
	unit := func() string {
		unit := p.timeUnit()
		if p.sees("(") {
			bracketed(p, "(", ")", p.size)
		}
		return unit
	}
	if e.Unit = unit(); p.accept("TO") {
		e.Unit += " TO " + unit()
	}
	return e
}

func (p *parser) timeUnit() string {
	unit := strings.TrimSuffix(p.peek(0).key, "S")
	if !timeUnits[unit] {
		p.expected("a unit of time, such as SECOND, HOUR or DAY")
	}
	p.take()
	return unit
}

func (p *parser) caseExpr(pos Pos) *Expr {
	var subject *Expr
	if !p.sees("WHEN") {
		subject = p.expr()
	}
	var args []*Expr
	for len(args) == 0 || p.sees("WHEN") {
		p.expect("WHEN")
		condition := p.expr()
		if subject != nil {
			values := []*Expr{subject, condition}
			for p.accept(",") {
				values = append(values, p.expr())
			}
			condition = p.call(condition.Pos, "IN", values...)
		}
		p.expect("THEN")
		args = append(args, condition, p.expr())
	}
	otherwise := &Expr{Pos: p.pos(), Kind: Null}
	if p.accept("ELSE") {
		otherwise = p.expr()
	}
	p.expect("END")
	return p.call(pos, "CASE", append(args, otherwise)...)
}

func (p *parser) function() *Expr {
	name := p.take()
	e := &Expr{Pos: name.pos, Kind: Call, Text: strings.ToUpper(name.text)}
	p.refuseSubquery()
	p.expect("(")
	if !p.sees(")") && !p.specialArguments(e) {
		e.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
		if pos := p.pos(); p.accept("*") {
			e.Args = []*Expr{{Pos: pos, Kind: Star}}
		} else {
			e.Args = commaList(p, p.expr)
		}
	}
	if e.Text == "JSON_VALUE" && p.accept("RETURNING") {
		e = &Expr{Pos: e.Pos, Kind: Cast, Text: "TRY_CAST", Args: []*Expr{p.node(e)}, Type: p.dataType()}
	}
	if key := p.peek(0).key; otherKeywords[key] {
		p.fail("%s with %s is not supported", name.text, key)
	} else if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		e.Filter = p.expr()
		p.expect(")")
	}
	if p.sees("OVER") {
		p.fail(noOver)
	}
	return p.node(e)
}

// specialArguments reads the arguments of a function that has keywords among them, if e is one.
func (p *parser) specialArguments(e *Expr) bool {
	then := func(keys ...string) {
		if p.acceptAny(keys...) != "" {
			e.Args = append(e.Args, p.expr())
		}
	}
	switch e.Text {
	case "CAST", "TRY_CAST":
		e.Kind, e.Args = Cast, []*Expr{p.expr()}
		p.expect("AS")
		e.Type = p.dataType()
	case "EXTRACT":
		e.Unit = p.timeUnit()
		then("FROM")
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		e.Unit = p.timeUnit()
		then(",")
		then(",")
	case "FLOOR", "CEIL", "CEILING":
		if e.Args = []*Expr{p.expr()}; p.accept("TO") {
			e.Unit = p.timeUnit()
		}
	case "SUBSTRING":
		e.Args = []*Expr{p.expr()}
		then("FROM", ",")
		then("FOR", ",")
	case "POSITION":
		e.Args = []*Expr{p.sum()}
		then("IN")
		then("FROM")
	case "TRIM":
		p.trimArguments(e)
	default:
		return false
	}
	return true
}

// trimArguments puts the text first, and then the characters to trim, if any.
func (p *parser) trimArguments(e *Expr) {
	e.Unit = p.acceptAny("BOTH", "LEADING", "TRAILING")
	if !p.sees("FROM") {
		e.Args = []*Expr{p.expr()}
	}
	if p.accept("FROM") {
		e.Args = append([]*Expr{p.expr()}, e.Args...)
	}
}
