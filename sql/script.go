// Package sql turns a Flink SQL script into a plan.
//
// A query reads one table, so it is bound as a chain of stages (query.go). Its columns are expressions over what the
// stages give, and cost nothing until something reads them. The chains of all queries are then merged into a tree for
// each table, and lowered to steps that carry only the columns that are still wanted (lower.go).
package sql

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// FunctionLoader returns the stateless chain of the module that a CREATE FUNCTION names, and the columns that it takes.
type FunctionLoader func(path string) (input record.Schema, chain *plan.Map, err error)

// Script is a script that has been read and checked. Its errors, and its methods', are *syntax.Error.
type Script struct {
	source syntax.Source
	load   FunctionLoader
	settings

	tables    map[string]*table
	views     map[string]*relation
	functions map[string]*expr.Function
	// queries are the INSERTs and bare SELECTs. Each chain ends in a sink.
	queries []*relation
	written map[string]bool
	owners  uniqueNames
	steps   uniqueNames
}

// Load reads a script, which messages call name.
func Load(name, text string, load FunctionLoader) (*Script, error) {
	s := &Script{
		source: syntax.Source{Name: name, Text: text}, load: load, storage: map[string]string{},
		tables: map[string]*table{}, views: map[string]*relation{}, functions: map[string]*expr.Function{},
		written: map[string]bool{}, owners: uniqueNames{}, steps: uniqueNames{},
	}
	statements, err := syntax.Parse(text)
	if err == nil {
		err = s.run(statements)
	}
	if err != nil {
		return nil, s.locate(0, err)
	}
	return s, nil
}

func (s *Script) run(statements []syntax.Statement) error {
	// A SET counts for the tables and views above it too, since Flink expands those only when a query reads them.
	first := slices.IndexFunc(statements, isQuery)
	if first < 0 {
		first = len(statements)
	}
	slices.SortStableFunc(statements[:first], func(a, b syntax.Statement) int { return setsFirst(a) - setsFirst(b) })
	for _, statement := range statements {
		if err := s.execute(statement); err != nil {
			return err
		}
	}
	return nil
}

func isQuery(statement syntax.Statement) bool {
	switch statement.(type) {
	case *syntax.Insert, *syntax.Select:
		return true
	}
	return false
}

func setsFirst(statement syntax.Statement) int {
	if _, ok := statement.(*syntax.Set); ok {
		return 0
	}
	return 1
}

func (s *Script) execute(statement syntax.Statement) error {
	switch st := statement.(type) {
	case *syntax.Set:
		return s.set(st.Option, len(s.queries) > 0)
	case *syntax.CreateTable:
		return s.createTable(st)
	case *syntax.CreateView:
		return s.createView(st)
	case *syntax.CreateFunction:
		return s.createFunction(st)
	case *syntax.Drop:
		return s.drop(st)
	case *syntax.Insert:
		return s.insert(st)
	default:
		return s.print(st.(*syntax.Select))
	}
}

func (s *Script) declared(name string) bool { return s.tables[name] != nil || s.views[name] != nil }

func declaredAgain(name syntax.Name, ifNotExists bool) error {
	if ifNotExists {
		return nil
	}
	return syntax.Errorf(name.Pos, "%s is already declared", name.Text)
}

func (s *Script) unknownTable(name syntax.Name) error {
	names := slices.AppendSeq(s.Tables(), maps.Keys(s.views))
	return syntax.Errorf(name.Pos, "no table or view %q is declared above%s", name.Text, suggest(name.Text, names))
}

func suggest(name string, candidates []string) string {
	const longest = 200 // the distance takes quadratic time
	if len(name) > longest {
		return ""
	}
	return options.Suggest(name, slices.Sorted(slices.Values(candidates)), "; did you mean %q?")
}

func (s *Script) createView(v *syntax.CreateView) (err error) {
	if s.declared(v.Name.Text) {
		return declaredAgain(v.Name, v.IfNotExists)
	}
	s.views[v.Name.Text], err = binder{Script: s, owner: v.Name.Text}.view(v)
	return err
}

func (s *Script) createFunction(f *syntax.CreateFunction) error {
	name := strings.ToUpper(f.Name.Text)
	if s.functions[name] != nil {
		return declaredAgain(f.Name, f.IfNotExists)
	}
	input, chain, err := s.load(f.Module.Text)
	s.functions[name] = &expr.Function{Input: input, Map: chain}
	return at(f.Module.Pos, err)
}

func (s *Script) drop(d *syntax.Drop) error {
	switch name := d.Name.Text; {
	case d.Function && s.functions[strings.ToUpper(name)] != nil:
		delete(s.functions, strings.ToUpper(name))
	case !d.Function && s.declared(name):
		delete(s.tables, name)
		delete(s.views, name)
	case !d.IfExists:
		return syntax.Errorf(d.Name.Pos, "%s is not declared; write IF EXISTS before its name", name)
	}
	return nil
}

// Tables returns the names of the script's tables, sorted.
func (s *Script) Tables() []string { return slices.Sorted(maps.Keys(s.tables)) }

// Settings returns a job with no steps, and with what the script has SET.
func (s *Script) Settings() *plan.Job {
	job := s.job
	job.Lookups = map[string]*plan.LookupTable{}
	return &job
}

// StorageOptions returns the options of S3 that the script has SET, which Flink applies to every s3:// path.
func (s *Script) StorageOptions() map[string]string { return s.storage }

// Plan returns one job that runs all of the script's queries.
func (s *Script) Plan() (*plan.Job, error) {
	if len(s.queries) == 0 {
		end := syntax.Pos(len(strings.TrimSpace(s.source.Text)))
		return nil, s.locate(end, errors.New("the script has no INSERT or SELECT, so there is nothing to run"))
	}
	job := s.Settings()
	for _, tree := range merge(s.queries) {
		root, _ := s.lower(job, tree, tree.table.source)
		job.Sources = append(job.Sources, root)
	}
	return job, nil
}

// at gives an error a place in the script, unless it has one.
func at(pos syntax.Pos, err error) error {
	if _, placed := errors.AsType[*syntax.Mistake](err); placed || err == nil {
		return err
	}
	return &syntax.Mistake{Pos: pos, Cause: err}
}

// locate turns an error's place, or else pos, into a line and a column.
func (s *Script) locate(pos syntax.Pos, err error) error {
	if _, located := errors.AsType[*syntax.Error](err); located || err == nil {
		return err
	}
	mistake, _ := errors.AsType[*syntax.Mistake](at(pos, err))
	return s.source.Locate(mistake)
}
