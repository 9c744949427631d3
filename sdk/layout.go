package sdk

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unsafe"

	"github.com/weirstream/weir/abi"
)

// codec carries the values of one Go type to and from the host.
type codec struct {
	layout *abi.Type
	size   int
	// plain says that the layout is Go's own, so that values need no converting: the type holds no slice, map, pointer
	// or time.Time.
	plain bool
	// flat says that it is plain and holds only numbers, so that a copy of the bytes is a copy of the value.
	flat   bool
	encode func(wire, value unsafe.Pointer, kept *keeper)
	decode func(value, wire unsafe.Pointer)
}

func codecFor[T any]() *codec { return place{}.codec(reflect.TypeFor[T]()) }

// stateCodec returns the codec of a process step's state, and that of its list's items, if it has a list.
func stateCodec(t reflect.Type) (state, item *codec) {
	state = place{item: &item}.codec(t)
	return state, item
}

// place is where a type stands within a row.
type place struct {
	outer   []reflect.Type
	path    string
	decimal string
	// item is set where a List is allowed.
	item **codec
}

func (p place) refuse(t reflect.Type, why string) *codec {
	panic(fmt.Sprintf("%s cannot cross between the module and weir: %s", cmp.Or(p.path, t.String()), why))
}

var namedKinds = map[reflect.Type]abi.Kind{
	reflect.TypeFor[Timestamp](): abi.Timestamp, reflect.TypeFor[Date](): abi.Date, reflect.TypeFor[TimeOfDay](): abi.Time,
}

var basicKinds = [...]abi.Kind{
	reflect.Bool: abi.Bool, reflect.Float32: abi.Float32, reflect.Float64: abi.Float64, reflect.String: abi.String,
	reflect.Int: abi.Int64, reflect.Int8: abi.Int8, reflect.Int16: abi.Int16, reflect.Int32: abi.Int32, reflect.Int64: abi.Int64,
	reflect.Uint: abi.Uint64, reflect.Uint8: abi.Uint8, reflect.Uint16: abi.Uint16, reflect.Uint32: abi.Uint32, reflect.Uint64: abi.Uint64,
	reflect.UnsafePointer: "",
}

func (p place) codec(t reflect.Type) *codec {
	if slices.Contains(p.outer, t) {
		return p.refuse(t, "its type contains itself")
	}
	inner := place{outer: append(slices.Clip(p.outer), t), path: cmp.Or(p.path, t.String()), decimal: p.decimal}
	switch kind := cmp.Or(namedKinds[t], basicKinds[t.Kind()]); {
	case kind != "":
		return plainCodec(&abi.Type{Kind: kind}, t)
	case t == reflect.TypeFor[Decimal]():
		return plainCodec(p.decimalType(t), t)
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return instantCodec()
	case t.Kind() == reflect.Pointer:
		return pointerCodec(t, inner.notNull(t.Elem()))
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return bytesCodec()
	case t.Kind() == reflect.Slice:
		return sliceCodec(t, inner.codec(t.Elem()))
	case t.Kind() == reflect.Map && basicKinds[t.Key().Kind()] != "":
		return mapCodec(t, inner.codec(t.Key()), inner.codec(t.Elem()))
	case t.Kind() != reflect.Struct:
		return p.refuse(t, "a row cannot hold a "+t.String()+`; use a number, string, slice, struct, or map with plain keys, or tag the field weir:"-"`)
	case isGeneric[stateList](t, "List["):
		return p.refuse(t, "an sdk.List can only be a field of the state of Process, and a state has only one")
	case isGeneric[nullable](t, "Null["):
		return nullCodec(t, inner.notNull(t.Field(0).Type))
	}
	inner.item = p.item
	return inner.structCodec(t)
}

// isGeneric reports whether t is an instance of one of this package's types, and does not merely embed one.
func isGeneric[Marker any](t reflect.Type, name string) bool {
	return strings.HasPrefix(t.Name(), name) && t.Implements(reflect.TypeFor[Marker]())
}

func (p place) notNull(t reflect.Type) *codec {
	c := p.codec(t)
	if c.layout.Kind == abi.Nullable {
		return p.refuse(t, "it is nullable twice over")
	}
	return c
}

func (p place) decimalType(t reflect.Type) *abi.Type {
	digits, places, _ := strings.Cut(cmp.Or(p.decimal, "38.18"), ".")
	precision, err1 := strconv.Atoi(digits)
	scale, err2 := strconv.Atoi(cmp.Or(places, "0"))
	if err1 != nil || err2 != nil {
		p.refuse(t, "write the precision and scale in its tag as in decimal=10.2")
	}
	return &abi.Type{Kind: abi.Decimal, Precision: precision, Scale: scale}
}

// member is a field of a struct, with its offset in Go's layout.
type member struct {
	abi.Field
	codec  *codec
	offset uintptr
}

func (p place) structCodec(t reflect.Type) *codec {
	members, complete := p.members(t, 0)
	if complete && !slices.ContainsFunc(members, func(m member) bool { return !m.codec.plain }) {
		layout := &abi.Type{Kind: abi.Row, Size: uint32(t.Size())}
		for _, m := range members {
			m.Offset = uint32(m.offset)
			layout.Fields = append(layout.Fields, m.Field)
		}
		c := rowCodec(members, layout)
		c.plain, c.flat = true, !slices.ContainsFunc(members, func(m member) bool { return !m.codec.flat })
		return c
	}
	return rowCodec(members, packed(members))
}

// packed lays members out one after the other.
func packed(members []member) *abi.Type {
	layout := &abi.Type{Kind: abi.Row}
	for _, m := range members {
		m.Offset = layout.Size
		layout.Fields = append(layout.Fields, m.Field)
		layout.Size += uint32(aligned(m.codec.size))
	}
	return layout
}

func aligned(size int) int { return (size + 7) &^ 7 }

// members returns the fields that cross, with those of embedded structs, and whether that is all of them.
func (p place) members(t reflect.Type, base uintptr) (members []member, complete bool) {
	complete = true
	for f := range t.Fields() {
		inner := place{outer: p.outer, path: p.path + "." + f.Name}
		tag := f.Tag.Get("weir")
		switch {
		case tag == "-" || f.Name == "_":
			complete = false
			continue
		case p.item != nil && *p.item == nil && isGeneric[stateList](f.Type, "List["):
			*p.item, complete = inner.codec(f.Type.Field(0).Type.Elem()), false
			continue
		}
		m := member{Field: inner.parseTag(f, tag), offset: base + f.Offset}
		m.codec = inner.codec(f.Type)
		if m.Type = m.codec.layout; f.Anonymous && tag == "" && m.Type.Kind == abi.Row {
			embedded, all := inner.members(f.Type, m.offset)
			members, complete = append(members, embedded...), complete && all
		} else {
			members = append(members, m)
		}
	}
	return members, complete
}

func (p *place) parseTag(f reflect.StructField, tag string) abi.Field {
	options := strings.Split(tag, ",")
	jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if jsonName == "-" {
		jsonName = ""
	}
	field := abi.Field{Name: cmp.Or(options[0], jsonName, snakeCase(f.Name))}
	if f.Type == reflect.TypeFor[Change]() {
		field.Metadata = abi.ChangeKey
	}
	for _, option := range options[1:] {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "metadata":
			field.Metadata = cmp.Or(value, field.Name)
		case "decimal":
			p.decimal = value
		default:
			p.refuse(f.Type, "its tag has "+strconv.Quote(option)+", and the options are metadata and decimal")
		}
	}
	return field
}

// snakeCase turns UserID into user_id, HTTPStatus into http_status and URLs into urls.
func snakeCase(name string) string {
	var snake []rune
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			startsWord := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s"
			if !unicode.IsUpper(runes[i-1]) || startsWord {
				snake = append(snake, '_')
			}
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}
