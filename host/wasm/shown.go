package wasm

import (
	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
)

// shown returns the module's own row at a position, without the keys and times that earlier steps left beside it.
func (at position) shown() []plan.Part {
	if at.in.Kind != abi.Row {
		return []plan.Part{{Name: partsOf(at.in)[0].Name, Column: at.view.column}}
	}
	return at.view.parts(at.in)
}

func (v view) parts(row *abi.Type) []plan.Part {
	parts := []plan.Part{}
	for i, field := range v.fields {
		if f := row.Fields[i]; field.column == inFields {
			parts = append(parts, plan.Part{Name: f.Name, Parts: field.parts(f.Type)})
		} else if field.column >= 0 {
			parts = append(parts, plan.Part{Name: f.Name, Column: field.column})
		}
	}
	return parts
}

// then adds a step that takes the rows at a position.
func (at position) then(name string, op plan.Op) *plan.Step {
	step := at.step.Then(name, op)
	step.Shown = at.shown()
	return step
}
