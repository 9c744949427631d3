package syntax

import (
	"slices"
	"strings"
)

// joinHints choose how Flink runs a join, and change no result.
var joinHints = []string{"BROADCAST", "LOOKUP", "MULTI_JOIN", "NEST_LOOP", "SHUFFLE_HASH", "SHUFFLE_MERGE"}

// tableHints returns the options of the hints after a table's name.
func (p *parser) tableHints() []Option {
	return p.hints("OPTIONS", "STATE_TTL", "right after SELECT")
}

// queryHints returns the times to live of the hints after SELECT.
func (p *parser) queryHints() []Option {
	return p.hints("STATE_TTL", "OPTIONS", "right after its table's name")
}

// hints returns the options of the wanted hint. Flink passes over one that is out of place, as its author does not expect.
func (p *parser) hints(wanted, other, placeOfOther string) (options []Option) {
	if !p.accept("/*+") {
		return nil
	}
	commaList(p, func() bool {
		name := p.name()
		var given []Option
		if p.sees("(") && !p.accept("(", ")") {
			given = bracketed(p, "(", ")", p.hintOption)
		}
		switch key := strings.ToUpper(name.Text); {
		case key == other:
			p.failAt(name.Pos, "%s has no effect here; put it %s", key, placeOfOther)
		case key == wanted:
			if given == nil || slices.ContainsFunc(given, func(o Option) bool { return o.Value.Pos == 0 }) {
				p.failAt(name.Pos, "write %s('name' = 'value', ...)", key)
			}
			options = append(options, given...)
		case !slices.Contains(joinHints, key):
			p.failAt(name.Pos, "weir has no hint %s; it has OPTIONS and STATE_TTL, and passes over %s", name.Text, strings.Join(joinHints, ", "))
		case key == "LOOKUP":
			if i := slices.IndexFunc(given, func(o Option) bool { return o.Key.Text == "retry-predicate" }); i >= 0 {
				p.failAt(given[i].Key.Pos, "weir does not retry a lookup that finds no row; remove the hint's retry options, "+
					"and set the table's lookup.cache.ttl to how soon a new row must be found")
			}
		}
		return true
	})
	p.expect("*/")
	return options
}

// hintOption reads a key, in quotes or not, and its value if it has one.
func (p *parser) hintOption() (o Option) {
	if p.peek(0).kind == stringToken {
		o.Key = p.quotedText("a name")
	} else {
		o.Key = p.objectName()
	}
	if p.accept("=") {
		o.Value = p.quotedText("the option's value")
	}
	return o
}
