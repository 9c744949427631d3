package abi

import (
	"fmt"
	"reflect"
	"strings"
)

// JSON spells the manifest. It does without encoding/json, which would make each Go module half as large again,
// and as much slower to compile and to start.
func (m *Manifest) JSON() []byte { return appendValue(nil, reflect.ValueOf(m)) }

func appendValue(text []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return append(text, "null"...)
		}
		return appendValue(text, v.Elem())
	case reflect.String:
		return appendString(text, v.String())
	case reflect.Slice:
		text = append(text, '[')
		for i := range v.Len() {
			text = appendValue(appendComma(text), v.Index(i))
		}
		return append(text, ']')
	case reflect.Struct:
		text = append(text, '{')
		for i := range v.NumField() {
			name, optional := strings.CutSuffix(v.Type().Field(i).Tag.Get("json"), ",omitempty")
			if !optional || !v.Field(i).IsZero() {
				text = appendValue(append(appendString(appendComma(text), name), ':'), v.Field(i))
			}
		}
		return append(text, '}')
	}
	return fmt.Append(text, v)
}

func appendComma(text []byte) []byte {
	if last := text[len(text)-1]; last == '[' || last == '{' {
		return text
	}
	return append(text, ',')
}

func appendString(text []byte, s string) []byte {
	text = append(text, '"')
	for _, r := range s {
		if r < ' ' || r == '"' || r == '\\' {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = append(text, string(r)...)
		}
	}
	return append(text, '"')
}
