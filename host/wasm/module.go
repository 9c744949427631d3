// Package wasm loads modules and runs their functions as steps of a plan.
package wasm

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weirstream/weir/abi"
	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/record"
)

// Config says how to run a module.
type Config struct {
	Params map[string]string
	Limits Limits
	// CacheDir holds compiled modules. Empty means no cache.
	CacheDir string
	Log      *slog.Logger
}

// Limits bound what a module may use. Zero picks the default.
type Limits struct{ Memory, Output, Work int64 }

// Module is a compiled module.
type Module struct{ manifest *abi.Manifest }

// Overrides are what the command line changes in a module's steps.
type Overrides struct {
	Window          *plan.Window
	Delay, Lateness *time.Duration
	HasTime         bool
}

// Output is where one of a module's outputs leaves the plan. The main output has no name.
type Output struct {
	Name     string
	Step     *plan.Step
	Own      int
	IsString bool
}

var errUnbuilt = errors.New("modules cannot be run yet")

// DefaultCacheDir returns the user's folder for compiled modules.
func DefaultCacheDir() string { return "" }

// Load compiles a module and reads its manifest.
func Load(context.Context, string, []byte, Config) (*Module, error) { return nil, errUnbuilt }

// Close releases the module.
func (m *Module) Close() error { return nil }

// Manifest returns the module's description of itself.
func (m *Module) Manifest() *abi.Manifest { return m.manifest }

// Input returns the columns that the module reads, and whether it takes a plain string.
func (m *Module) Input() (columns []plan.Column, isString bool) { return nil, false }

// Lookups returns the columns that the module wants of each lookup table.
func (m *Module) Lookups() map[string][]plan.Column { return nil }

// Time reports whether the module assigns event time, and the delay if it declares one.
func (m *Module) Time() (assigns bool, delay *time.Duration) { return false, nil }

// Attach adds the module's steps to a plan.
func (m *Module) Attach(*plan.Step, Overrides) ([]Output, error) { return nil, errUnbuilt }

// Function is a module's stateless chain, as SQL calls it.
type Function struct {
	Arguments, Columns record.Schema
	Result             *record.Type
}

// Function returns the module as a function for SQL.
func (m *Module) Function() (*Function, error) { return nil, errUnbuilt }

// Scalar returns a step that emits in's columns and then the result.
func (f *Function) Scalar(in record.Schema, arguments []int) *plan.Map { return nil }

// Lateral returns a step that emits in's columns and then Columns, for each row that the function gives.
func (f *Function) Lateral(in record.Schema, arguments []int, keepUnmatched bool) *plan.Map {
	return nil
}
