package syntax

import "strconv"

var typeSynonyms = map[string]string{"INTEGER": "INT", "DEC": "DECIMAL", "NUMERIC": "DECIMAL", "REAL": "FLOAT", "CHARACTER": "CHAR"}

func (p *parser) dataType() *Type {
	defer p.descend()()
	if p.peek(0).kind != wordToken {
		p.expected("a type")
	}
	word := p.take()
	t := &Type{Pos: word.pos, Name: word.key}
	if name, ok := typeSynonyms[t.Name]; ok {
		t.Name = name
	}
	p.typeArguments(t)
	p.nullability(t)
	for levels := p.depth; p.accept("ARRAY"); levels++ {
		if levels > maxDepth {
			p.failTooDeep(t.Pos)
		}
		t = &Type{Pos: t.Pos, Name: "ARRAY", Members: []Column{{Type: t}}}
		p.nullability(t)
	}
	return t
}

func (p *parser) nullability(t *Type) {
	if t.NotNull = p.accept("NOT", "NULL"); !t.NotNull {
		p.accept("NULL")
	}
}

func (p *parser) typeArguments(t *Type) {
	switch t.Name {
	case "ARRAY", "MAP", "MULTISET":
		t.Members = bracketed(p, "<", ">", func() Column { return Column{Type: p.dataType()} })
	case "ROW":
		if p.sees("(") {
			t.Members = bracketed(p, "(", ")", p.rowField)
		} else {
			t.Members = bracketed(p, "<", ">", p.rowField)
		}
	case "DOUBLE":
		p.accept("PRECISION")
	default:
		if p.sees("(") {
			t.Sizes = bracketed(p, "(", ")", p.size)
		}
		if t.Name == "TIMESTAMP" && p.accept("WITH", "LOCAL", "TIME", "ZONE") {
			t.Name = "TIMESTAMP_LTZ"
		} else if p.sees("WITH", "TIME", "ZONE") {
			p.fail("WITH TIME ZONE is not supported; use TIMESTAMP_LTZ")
		}
		p.accept("WITHOUT", "TIME", "ZONE")
	}
}

func (p *parser) rowField() Column {
	field := Column{Name: p.name(), Type: p.dataType()}
	if p.peek(0).kind == stringToken {
		p.take() // its description
	}
	return field
}

func (p *parser) size() int {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 32)
	if err != nil || p.peek(0).kind != numberToken {
		p.expected("a length or precision")
	}
	p.take()
	return int(n)
}
