package syntax

// node finishes an expression. It checks the height, because a chain such as a + b + c nests without recursing.
func (p *parser) node(e *Expr) *Expr {
	for _, arg := range e.Args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > maxDepth {
		p.failTooDeep(e.Pos)
	}
	return e
}

func (p *parser) call(pos Pos, name string, args ...*Expr) *Expr {
	return p.node(&Expr{Pos: pos, Kind: Call, Text: name, Args: args})
}

func (p *parser) expr() *Expr {
	defer p.descend()()
	return p.flat("OR", func() *Expr { return p.flat("AND", p.negation) })
}

// flat reads a chain of one associative operator as a single call, so that its length is not a depth.
func (p *parser) flat(operator string, operand func() *Expr) *Expr {
	args := []*Expr{operand()}
	pos := p.pos()
	for p.accept(operator) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.call(pos, operator, args...)
}

func (p *parser) negation() *Expr {
	if pos := p.pos(); p.accept("NOT") {
		defer p.descend()()
		return p.call(pos, "NOT", p.negation())
	}
	return p.comparison()
}

func (p *parser) comparison() *Expr {
	left := p.sum()
	for {
		pos := p.pos()
		if operator := p.acceptAny("=", "<>", "!=", "<", "<=", ">", ">="); operator != "" {
			if operator == "!=" {
				operator = "<>"
			}
			if p.sees("=") {
				p.fail("equality is a single =")
			}
			left = p.call(pos, operator, left, p.sum())
			continue
		}
		is := p.accept("IS")
		not := p.accept("NOT")
		var test *Expr
		if is {
			test = p.isTest(pos, left)
		} else if test = p.predicate(pos, left); test == nil {
			if not {
				p.expected("IN, BETWEEN or LIKE")
			}
			return left
		}
		if left = test; not {
			left = p.call(pos, "NOT", test)
		}
	}
}

func (p *parser) isTest(pos Pos, left *Expr) *Expr {
	if p.accept("DISTINCT", "FROM") {
		return p.call(pos, "IS DISTINCT FROM", left, p.sum())
	}
	what := p.acceptAny("NULL", "TRUE", "FALSE", "UNKNOWN")
	switch what {
	case "":
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	case "UNKNOWN":
		what = "NULL"
	}
	return p.call(pos, "IS "+what, left)
}

func (p *parser) predicate(pos Pos, left *Expr) *Expr {
	switch {
	case p.accept("IN"):
		p.refuseSubquery()
		return p.call(pos, "IN", append([]*Expr{left}, bracketed(p, "(", ")", p.expr)...)...)
	case p.accept("BETWEEN"):
		name := "BETWEEN"
		if p.acceptAny("SYMMETRIC", "ASYMMETRIC") == "SYMMETRIC" {
			name = "BETWEEN SYMMETRIC"
		}
		low := p.sum()
		p.expect("AND")
		return p.call(pos, name, left, low, p.sum())
	case p.accept("LIKE"):
		args := []*Expr{left, p.sum()}
		if p.accept("ESCAPE") {
			args = append(args, p.sum())
		}
		return p.call(pos, "LIKE", args...)
	case p.sees("SIMILAR", "TO"):
		p.fail("SIMILAR TO is not supported; use LIKE or REGEXP")
	}
	return nil
}

func (p *parser) refuseSubquery() {
	if p.sees("(", "SELECT") || p.sees("(", "WITH") {
		p.fail("a subquery can stand only in FROM; to test against another table, use a lookup join")
	}
}

func (p *parser) sum() *Expr { return p.chain(p.product, "+", "-") }

func (p *parser) product() *Expr { return p.chain(p.signed, "*", "/", "%", "||") }

func (p *parser) chain(operand func() *Expr, operators ...string) *Expr {
	left := operand()
	for {
		pos := p.pos()
		operator := p.acceptAny(operators...)
		if operator == "" {
			return left
		}
		left = p.call(pos, operator, left, operand())
	}
}

func (p *parser) signed() *Expr {
	pos := p.pos()
	sign := p.acceptAny("-", "+")
	switch {
	case sign == "":
		return p.postfix()
	case sign == "-" && p.peek(0).kind == numberToken:
		return &Expr{Pos: pos, Kind: Number, Text: "-" + p.take().text} // so that -2147483648 is an INT
	}
	defer p.descend()()
	return p.call(pos, "UNARY "+sign, p.signed())
}

func (p *parser) postfix() *Expr {
	e := p.primary()
	for {
		switch pos := p.pos(); {
		case p.accept(".", "*"):
			return p.node(&Expr{Pos: e.Pos, Kind: Star, Args: []*Expr{e}})
		case p.accept("."):
			if p.peek(0).kind != wordToken && p.peek(0).kind != quotedToken {
				p.expected("a name")
			}
			field := p.take()
			e = p.node(&Expr{Pos: field.pos, Kind: Field, Text: field.text, Args: []*Expr{e}})
		case p.accept("["):
			e = p.call(pos, "[]", e, p.expr())
			p.expect("]")
		default:
			return e
		}
	}
}
