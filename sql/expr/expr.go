// Package expr types SQL expressions by Flink's rules, and evaluates them over batches, one operator at a time.
package expr

import (
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Expr is a column, a constant or a call. It never changes, so expressions may share parts.
// A column is known by its address, not by its name.
type Expr struct {
	Type  *record.Type
	class class
	// name and detail tell calls apart: two with the same name, detail, type and arguments have the same value.
	name, detail string
	args         []*Expr
	value        *record.Vector // of a constant
	mode         mode
	newKernel    func(*plan.Worker) kernel
	volatile     bool
	size         int
}

// class marks the values that have no type of their own in a batch.
type class uint8

const (
	ordinary    class = iota
	untypedNull       // a bare NULL, which takes the type that its place asks for
	duration          // a day-time interval, as microseconds in a BIGINT
	months            // a year-month interval, as months in a BIGINT
)

// Env is what expressions depend on besides their arguments.
type Env struct {
	// Zone is the local time zone; nil is UTC.
	Zone *time.Location
}

// NewColumn returns a column that is distinct from every other.
func NewColumn(name string, t *record.Type) *Expr { return &Expr{Type: t, name: name, size: 1} }

func newCall(name string, t *record.Type, m mode, newKernel func(*plan.Worker) kernel, args ...*Expr) *Expr {
	e := &Expr{Type: t, name: name, mode: m, newKernel: newKernel}
	return e.withArgs(args)
}

func (e *Expr) withArgs(args []*Expr) *Expr {
	c := *e
	c.args, c.size = args, 1
	for _, arg := range args {
		c.size += arg.size
		c.volatile = c.volatile || arg.volatile
	}
	return &c
}

// strict returns a call that is NULL when any argument is.
func strict(name string, t *record.Type, k kernel, args ...*Expr) *Expr {
	return strictStateful(name, t, shared(k), args...)
}

func strictStateful(name string, t *record.Type, newKernel func(*plan.Worker) kernel, args ...*Expr) *Expr {
	return newCall(name, t.WithNullable(t.Nullable || anyNullable(args)), nullOnNull, newKernel, args...)
}

func shared(k kernel) func(*plan.Worker) kernel { return func(*plan.Worker) kernel { return k } }

func anyNullable(args []*Expr) bool {
	return slices.ContainsFunc(args, func(e *Expr) bool { return e.Type.Nullable })
}

func (e *Expr) withDetail(detail string) *Expr {
	e.detail = detail
	return e
}

// IsColumn reports whether e came from NewColumn.
func (e *Expr) IsColumn() bool { return e.value == nil && e.newKernel == nil }

// IsConstant reports whether e has the same value for every row.
func (e *Expr) IsConstant() bool { return e.value != nil }

// Volatile reports whether evaluating e again may give another value, or calls a module again.
func (e *Expr) Volatile() bool { return e.volatile }

// Size counts the operators and operands of e.
func (e *Expr) Size() int { return e.size }

// Operands returns the arguments of e if it calls the named operator, and otherwise nil.
func (e *Expr) Operands(operator string) []*Expr {
	if e.name != operator {
		return nil
	}
	return e.args
}

// Same reports whether two expressions are written alike.
func (e *Expr) Same(o *Expr) bool {
	switch {
	case e == o:
		return true
	case e.IsColumn(), o.IsColumn(), e.size != o.size, e.name != o.name, e.detail != o.detail, !e.Type.Equal(o.Type):
		return false
	case e.IsConstant() || o.IsConstant():
		return e.IsConstant() && o.IsConstant() && e.class == o.class && e.value.Same(0, o.value, 0)
	}
	return slices.EqualFunc(e.args, o.args, (*Expr).Same)
}

// Columns returns the columns that e reads, in order and with repeats.
func (e *Expr) Columns() []*Expr {
	if e.IsColumn() {
		return []*Expr{e}
	}
	var columns []*Expr
	for _, arg := range e.args {
		columns = append(columns, arg.Columns()...)
	}
	return columns
}

// Replace returns e with each outermost part for which by returns an expression replaced by that.
func (e *Expr) Replace(by func(*Expr) *Expr) *Expr {
	if replacement := by(e); replacement != nil {
		return replacement
	}
	args := make([]*Expr, len(e.args))
	for i, arg := range e.args {
		args[i] = arg.Replace(by)
	}
	if slices.Equal(args, e.args) {
		return e
	}
	return e.withArgs(args)
}

// String spells e for a message, cut short if it is long.
func (e *Expr) String() string {
	const longest = 80
	text := []rune(e.spell(4))
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}

// Identity is String, with a digest after it if that leaves something out. State is stored under such names, so that
// it is not taken for the state of an expression that was edited.
func (e *Expr) Identity() string {
	short, whole := e.String(), e.spell(math.MaxInt)+e.details()
	if short == whole {
		return short
	}
	return fmt.Sprintf("%s #%08x", short, crc32.ChecksumIEEE([]byte(whole)))
}

// details returns what tells calls apart besides their spelling.
func (e *Expr) details() string {
	var all strings.Builder
	if e.name != fieldName {
		all.WriteString(e.detail)
	}
	for _, arg := range e.args {
		all.WriteString(arg.details())
	}
	return all.String()
}

func (e *Expr) spell(depth int) string {
	switch {
	case e.IsColumn(), e.IsConstant() && e.name != "":
		return e.name
	case e.IsConstant() && e.Type.Kind == record.String && !e.value.IsNull(0):
		return "'" + e.value.Text(0) + "'"
	case e.IsConstant():
		return string(e.value.Print(nil, 0))
	case e.name == relabelName, e.name == notNullName:
		return e.args[0].spell(depth)
	case depth == 0:
		return "..."
	}
	parts := make([]string, len(e.args))
	for i, arg := range e.args {
		if parts[i] = arg.spell(depth - 1); e.isInfix() && arg.isInfix() {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	switch {
	case e.isInfix():
		return strings.Join(parts, " "+e.name+" ")
	case e.name == castName:
		return "CAST(" + parts[0] + " AS " + typeName(e.Type) + ")"
	case e.name == fieldName:
		return parts[0] + "." + e.detail
	}
	return e.name + "(" + strings.Join(parts, ", ") + ")"
}

func (e *Expr) isInfix() bool {
	return len(e.args) > 1 && (e.name == "AND" || e.name == "OR" || !unicode.IsLetter(rune(e.name[0])))
}
