package syntax

import (
	"slices"
	"strings"
)

// unsupportedClauses gives the reason for each keyword that may follow a query in Flink, but not here.
var unsupportedClauses = map[string]string{
	"UNION":           "UNION is not supported; write one INSERT for each query",
	"INTERSECT":       "INTERSECT is not supported",
	"EXCEPT":          "EXCEPT is not supported",
	"ORDER":           "ORDER BY is not supported; rows leave in the order of the input",
	"LIMIT":           "LIMIT is not supported",
	"FETCH":           "FETCH is not supported",
	"WINDOW":          noOver,
	"QUALIFY":         noOver,
	"MATCH_RECOGNIZE": "MATCH_RECOGNIZE is not supported; a module with keyed state can match patterns",
}

const noOver = "OVER windows are not supported; use GROUP BY, a window function such as TUMBLE, or a module with keyed state"

func (p *parser) query() *Select {
	defer p.descend()()
	var with []*CreateView
	if p.accept("WITH") {
		with = commaList(p, func() *CreateView { return p.view(&CreateView{Name: p.name()}) })
	}
	var q *Select
	if p.accept("(") {
		q = p.query()
		p.expect(")")
	} else {
		q = p.selectBody()
	}
	q.With = append(with, q.With...)
	if reason, ok := unsupportedClauses[p.peek(0).key]; ok {
		p.fail("%s", reason)
	}
	return q
}

func (p *parser) selectBody() *Select {
	q := &Select{Pos: p.pos()}
	if p.accept("VALUES") {
		q.Values = commaList(p, p.expr)
		return q
	}
	p.expect("SELECT")
	q.TTLs = p.queryHints()
	q.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	q.Items = commaList(p, p.item)
	if p.accept("FROM") {
		q.From = p.from()
		for p.join(q) {
			if len(q.Joins) > maxDepth {
				p.failTooDeep(p.pos())
			}
		}
	}
	if p.accept("WHERE") {
		q.Where = p.expr()
	}
	if q.Grouped = p.accept("GROUP"); q.Grouped {
		p.expect("BY")
		q.GroupBy = p.groupBy()
	}
	if p.accept("HAVING") {
		q.Having = p.expr()
	}
	return q
}

func (p *parser) groupBy() []*Expr {
	if p.accept("(", ")") {
		return nil
	}
	var keys []*Expr
	for _, key := range commaList(p, p.groupKey) {
		if key.Kind == Call && key.Text == "ROW" {
			keys = append(keys, key.Args...) // GROUP BY (a, b)
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

func (p *parser) groupKey() *Expr {
	if p.sees("GROUPING", "SETS") || p.sees("ROLLUP", "(") || p.sees("CUBE", "(") {
		p.fail("GROUPING SETS, ROLLUP and CUBE are not supported; write one INSERT for each grouping")
	}
	return p.expr()
}

func (p *parser) item() Item {
	if pos := p.pos(); p.accept("*") {
		return Item{Expr: &Expr{Pos: pos, Kind: Star}}
	}
	return Item{Expr: p.expr(), Alias: p.alias()}
}

func (p *parser) alias() Name {
	if p.accept("AS") || p.seesName() {
		return p.name()
	}
	return Name{}
}

func (p *parser) join(q *Select) bool {
	join := Join{Pos: p.pos()}
	switch {
	case p.accept(","), p.accept("CROSS", "JOIN"), p.accept("JOIN"), p.accept("INNER", "JOIN"):
	case p.accept("LEFT"):
		p.accept("OUTER")
		p.expect("JOIN")
		join.Left = true
	case p.sees("RIGHT"), p.sees("FULL"), p.sees("NATURAL"):
		p.fail("%s joins are not supported; a lookup is a JOIN or a LEFT JOIN", p.peek(0).key)
	default:
		return false
	}
	join.Right = p.from()
	if p.accept("ON") {
		join.On = p.expr()
	} else if p.sees("USING") {
		p.fail("USING is not supported; write ON a.key = b.key")
	}
	q.Joins = append(q.Joins, join)
	return true
}

func (p *parser) from() *From {
	defer p.descend()()
	from := &From{Pos: p.pos()}
	lateral := p.accept("LATERAL")
	switch {
	case p.accept("TABLE", "("):
		p.tableFunction(from)
		p.expect(")")
	case p.seesName() && p.peek(1).key == "(":
		p.tableFunction(from)
	case lateral:
		p.expected("TABLE(function(...))")
	case p.accept("("):
		from.Query = p.query()
		p.expect(")")
	default:
		from.Table, from.Hints = p.objectName(), p.tableHints()
	}
	if p.sees("WITH", "ORDINALITY") {
		p.fail("WITH ORDINALITY is not supported")
	}
	if p.accept("FOR") {
		p.expect("SYSTEM_TIME", "AS", "OF")
		from.AsOf = p.postfix()
	}
	if from.Alias = p.alias(); from.Alias.Text != "" && p.sees("(") {
		from.Columns = p.names()
	}
	return from
}

// windowParameters names each window function's intervals in positional order.
var windowParameters = map[string][]string{"TUMBLE": {"SIZE", "OFFSET"}, "HOP": {"SLIDE", "SIZE", "OFFSET"}, "SESSION": {"GAP"}}

func (p *parser) tableFunction(from *From) {
	switch key := p.peek(0).key; {
	case key == "CUMULATE":
		p.fail("CUMULATE is not supported; the window functions are TUMBLE, HOP and SESSION")
	case windowParameters[key] != nil:
		from.Window = p.window()
	default:
		if from.Call = p.primary(); from.Call.Kind != Call {
			p.failAt(from.Call.Pos, "expected a call of a table function")
		}
	}
}

func (p *parser) window() *Window {
	word := p.take()
	w := &Window{Function: Name{word.pos, word.key}}
	parameters := append([]string{"DATA", "TIMECOL"}, windowParameters[word.key]...)
	intervals := make([]*Expr, len(parameters)-2)
	position := -1
	bracketed(p, "(", ")", func() bool {
		if position++; p.peek(1).key == "=>" {
			position = slices.Index(parameters, strings.ToUpper(p.peek(0).text))
			if position >= 0 {
				p.at += 2
			}
		}
		switch {
		case position < 0 || position >= len(parameters):
			p.fail("%s takes the arguments %v", word.key, parameters)
		case position == 0:
			p.windowInput(w)
		case position == 1:
			p.expect("DESCRIPTOR", "(")
			w.Time = p.name()
			p.expect(")")
		default:
			intervals[position-2] = p.expr()
		}
		return true
	})
	if last := len(intervals) - 1; last > 0 && intervals[last] == nil {
		intervals = intervals[:last] // the offset is optional
	}
	if w.Intervals = intervals; w.Input == nil || w.Time.Text == "" || slices.Contains(intervals, nil) {
		p.failAt(word.pos, "%s takes the arguments %v", word.key, parameters)
	}
	return w
}

func (p *parser) windowInput(w *Window) {
	w.Input = &From{Pos: p.pos()}
	if p.sees("(") {
		w.Input.Query = p.query()
	} else {
		p.expect("TABLE")
		w.Input.Table = p.objectName()
	}
	if !p.accept("PARTITION", "BY") {
		return
	}
	if p.sees("(") {
		w.PartitionBy = p.names()
	} else {
		w.PartitionBy = []Name{p.name()}
	}
}
