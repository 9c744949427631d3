package sql

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/plan"
	"github.com/weirstream/weir/plan/options"
	"github.com/weirstream/weir/record"
	"github.com/weirstream/weir/sql/expr"
	"github.com/weirstream/weir/sql/syntax"
)

// table is a declared table.
type table struct {
	*syntax.CreateTable
	// source is the name of the step that reads it.
	source string
	// stored are the physical and metadata columns.
	stored []storedColumn
	// rows is the table as a query reads it, with its computed columns.
	rows *relation
	// options are those for the connector, and refresh is what the lookup options ask for.
	options map[string]string
	refresh time.Duration
	// changes is for the rows by which a changelog with a primary key is cleaned.
	changes retention
}

type storedColumn struct {
	plan.Column
	value   *expr.Expr
	virtual bool
}

func (s *Script) createTable(declaration *syntax.CreateTable) (err error) {
	name := declaration.Name
	if s.declared(name.Text) {
		return declaredAgain(name, declaration.IfNotExists)
	}
	if err := refuseRepeats(declaration.Options); err != nil {
		return err
	}
	if like := declaration.Like; like != nil {
		if s.tables[like.Table.Text] == nil {
			return s.unknownTable(like.Table)
		}
		declaration = extend(s.tables[like.Table.Text].CreateTable, declaration)
	}
	s.tables[name.Text], err = s.bindTable(declaration, name.Text)
	return err
}

func refuseRepeats(list []syntax.Option) error {
	values := map[string]string{}
	for _, o := range list {
		if earlier, ok := values[o.Key.Text]; ok && earlier != o.Value.Text {
			return syntax.Errorf(o.Key.Pos, "the option %q is set twice, to different values", o.Key.Text)
		}
		values[o.Key.Text] = o.Value.Text
	}
	return nil
}

// extend adds to a declaration what it takes over from the table that it is LIKE.
func extend(base, own *syntax.CreateTable) *syntax.CreateTable {
	t, excluded := *own, own.Like.Excluded
	inherited := slices.DeleteFunc(slices.Clone(base.Columns), func(c syntax.Column) bool {
		overwritten := slices.ContainsFunc(own.Columns, func(o syntax.Column) bool { return o.Name.Text == c.Name.Text })
		return c.Computed != nil && (excluded["GENERATED"] || overwritten) || c.Metadata != nil && (excluded["METADATA"] || overwritten)
	})
	t.Columns = append(inherited, own.Columns...)
	if !excluded["WATERMARKS"] {
		t.Watermark = cmp.Or(own.Watermark, base.Watermark)
	}
	if !excluded["CONSTRAINTS"] && own.PrimaryKey == nil {
		t.PrimaryKey = base.PrimaryKey
	}
	if !excluded["PARTITIONS"] && own.PartitionedBy == nil {
		t.PartitionedBy = base.PartitionedBy
	}
	if !excluded["OPTIONS"] {
		t.Options = overlay(base.Options, own.Options)
	}
	return &t
}

func overlay(base, over []syntax.Option) []syntax.Option {
	values := valuesOf(over)
	kept := slices.DeleteFunc(slices.Clone(base), func(o syntax.Option) bool { _, ok := values[o.Key.Text]; return ok })
	return append(kept, over...)
}

func valuesOf(list []syntax.Option) map[string]string {
	values := map[string]string{}
	for _, o := range list {
		values[o.Key.Text] = o.Value.Text
	}
	return values
}

// hinted returns the table with the options of a hint. It is read apart from the table as declared.
func (b binder) hinted(t *table, hints []syntax.Option) (*table, error) {
	if hints == nil {
		return t, nil
	}
	declaration := *t.CreateTable
	declaration.Options = overlay(t.Options, hints)
	return b.bindTable(&declaration, b.owner+"/"+t.Name.Text)
}

func (s *Script) bindTable(declaration *syntax.CreateTable, source string) (*table, error) {
	t := &table{CreateTable: declaration, source: source, options: valuesOf(declaration.Options)}
	t.rows = &relation{table: t}
	if len(t.Columns) > maxColumns {
		return nil, at(t.Name.Pos, errTooWide)
	}
	for _, step := range []func() error{t.bindStored, t.checkKeys, t.takeLookupOptions} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b := binder{Script: s, owner: source}
	if err := b.bindComputed(t); err != nil {
		return nil, err
	}
	return t, b.bindWatermark(t)
}

func (t *table) bindStored() error {
	seen := map[string]bool{}
	for _, c := range t.Columns {
		if seen[c.Name.Text] {
			return declaredAgain(c.Name, false)
		}
		if seen[c.Name.Text] = true; c.Computed != nil {
			continue
		}
		columnType, err := bindType(c.Type)
		if err != nil {
			return err
		}
		if slices.Contains(texts(t.PrimaryKey), c.Name.Text) {
			columnType = columnType.WithNullable(false)
		}
		stored := storedColumn{value: expr.NewColumn(c.Name.Text, columnType), virtual: c.Virtual}
		if stored.Name, stored.Type = c.Name.Text, columnType; c.Metadata != nil {
			stored.Metadata = c.Metadata.Text
		}
		t.stored = append(t.stored, stored)
		t.rows.columns = append(t.rows.columns, column{name: c.Name.Text, value: stored.value})
	}
	if len(t.stored) == 0 {
		return syntax.Errorf(t.Name.Pos, "a table needs at least one column that is not computed")
	}
	return nil
}

func texts(names []syntax.Name) []string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = name.Text
	}
	return list
}

func (t *table) checkKeys() error {
	for _, names := range [][]syntax.Name{t.PrimaryKey, t.PartitionedBy} {
		for i, name := range names {
			if !slices.ContainsFunc(t.stored, func(c storedColumn) bool { return c.Name == name.Text && c.Metadata == "" }) {
				return syntax.Errorf(name.Pos, "%s has no physical column %q%s", t.Name.Text, name.Text, suggestOther(name.Text, t.rows.names()))
			}
			if slices.Contains(texts(names[:i]), name.Text) {
				return syntax.Errorf(name.Pos, "the column %s is listed twice", name.Text)
			}
		}
	}
	return nil
}

// suggestOther is suggest for a name that may exist, and yet not do.
func suggestOther(name string, candidates []string) string {
	if slices.Contains(candidates, name) {
		return ""
	}
	return suggest(name, candidates)
}

// takeLookupOptions reads Flink's options for caching lookups. weir holds the whole table, so only their times count.
func (t *table) takeLookupOptions() error {
	set := options.New(t.options)
	lookup := set.Under("lookup.")
	for _, name := range []string{"cache.ttl", "partial-cache.expire-after-write", "full-cache.periodic-reload.interval"} {
		t.refresh = lookup.Duration(name, t.refresh)
	}
	lookup.Accept("cache", "cache.max-rows", "cache.caching-missing-key", "max-retries", "async", "partial-cache.max-rows",
		"partial-cache.expire-after-access", "partial-cache.cache-missing-key", "full-cache.reload-strategy",
		"full-cache.periodic-reload.schedule-mode")
	for _, name := range set.Asked() {
		delete(t.options, name)
	}
	return at(t.placeOf(set.Err()), set.Err())
}

// placeOf returns the place of the option that err is about, or else that of the table.
func (t *table) placeOf(err error) syntax.Pos {
	name, _ := options.NameIn(err)
	if i := slices.IndexFunc(t.Options, func(o syntax.Option) bool { return o.Key.Text == name }); i >= 0 {
		return t.Options[i].Key.Pos
	}
	return t.Name.Pos
}

func (b binder) bindComputed(t *table) error {
	stored := b.scope(t.rows, "a computed column")
	var columns []column
	for _, c := range t.Columns {
		value, err := stored.bind(cmp.Or(c.Computed, &syntax.Expr{Kind: syntax.Ident, Text: c.Name.Text}))
		if err == nil {
			err = at(c.Name.Pos, value.Storable())
		}
		if err != nil {
			return err
		}
		columns = append(columns, column{name: c.Name.Text, value: value})
	}
	t.rows = b.project(t.rows, t.Name.Pos, columns)
	return nil
}

func (b binder) bindWatermark(t *table) error {
	if t.Watermark == nil {
		return nil
	}
	scope, name := b.scope(t.rows, "a watermark"), t.Watermark.Column
	moment, err := scope.column("", name)
	if err != nil {
		return err
	}
	mark, err := scope.bind(t.Watermark.Expr)
	switch {
	case err != nil:
		return err
	case moment.IsProcessingTime():
		return syntax.Errorf(name.Pos, "processing time needs no watermark")
	case !moment.Type.Kind.IsTimestamp():
		return syntax.Errorf(name.Pos, "a watermark is for a timestamp, and %s is %s; for epoch milliseconds, "+
			"add a column such as event_time AS TO_TIMESTAMP_LTZ(%[1]s, 3)", name.Text, moment.TypeName())
	case !mark.Type.Kind.IsTimestamp():
		return syntax.Errorf(t.Watermark.Expr.Pos, "a watermark is a timestamp, such as %s - INTERVAL '5' SECOND", name.Text)
	}
	if mark, err = b.env.Cast(mark, record.Of(moment.Type.Kind)); err != nil {
		return at(t.Watermark.Expr.Pos, err)
	}
	t.rows.time = moment
	t.rows.clock = &timeStage{label: b.label(name.Pos, "event time"), moment: expr.Output{Name: name.Text, Expr: moment}, watermark: mark}
	return nil
}

// describe returns the table for a connector, with the given columns.
func (s *Script) describe(t *table, columns []plan.Column) *plan.Table {
	return &plan.Table{
		Name: t.Name.Text, Options: maps.Clone(t.options), Columns: columns, Zone: s.env.Zone,
		PrimaryKey: texts(t.PrimaryKey), PartitionedBy: texts(t.PartitionedBy),
	}
}

// writable returns the columns that an INSERT fills.
func (t *table) writable() []plan.Column {
	var columns []plan.Column
	for _, c := range t.stored {
		if !c.virtual {
			columns = append(columns, c.Column)
		}
	}
	return columns
}
