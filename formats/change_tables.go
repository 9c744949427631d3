package formats

import (
	"fmt"
	"regexp"
	"sync/atomic"

	"github.com/weirstream/weir/plan/options"
)

// tableFilter picks the tables of a topic that has the changes of many.
type tableFilter struct {
	format          string
	database, table *regexp.Regexp
	// single refuses a second table. First is the one that any decoder met first.
	single bool
	first  atomic.Pointer[tableName]
}

type tableName struct{ database, table string }

func newTableFilter(format string, o options.Set) *tableFilter {
	wholeName := func(pattern string) (*regexp.Regexp, error) {
		if _, err := regexp.Compile(pattern); err != nil {
			return nil, err
		}
		return regexp.Compile(`^(?:` + pattern + `)$`)
	}
	return &tableFilter{
		format:   format,
		database: options.Parse(o, "database.include", nil, wholeName),
		table:    options.Parse(o, "table.include", nil, wholeName),
	}
}

func (f *tableFilter) judge(name tableName) (bool, error) {
	if f.database != nil && !f.database.MatchString(name.database) || f.table != nil && !f.table.MatchString(name.table) {
		return false, nil
	}
	if !f.single || name.table == "" {
		return true, nil
	}
	f.first.CompareAndSwap(nil, &name)
	if first := *f.first.Load(); first.table != name.table || first.database != name.database && f.database == nil {
		a, b := first.database+"."+first.table, name.database+"."+name.table
		return false, fatal{fmt.Errorf("the input has changes of more than one table, %q and %q; choose with %s.table.include and %[3]s.database.include",
			min(a, b), max(a, b), f.format)}
	}
	return true, nil
}

// maxVerdicts bounds what a decoder remembers of tables.
const maxVerdicts = 10_000

// forDecoder returns a function that reports whether the table of the current envelope is wanted.
func (f *tableFilter) forDecoder(d *changeDecoder) func() (bool, error) {
	databaseSlot, tableSlot := d.envelope.slotOf("database"), d.envelope.slotOf("table")
	verdicts := map[tableName]bool{}
	var last tableName
	lastWanted, _ := f.judge(last)
	return func() (bool, error) {
		database, table := d.textAt(databaseSlot), d.textAt(tableSlot)
		if string(table) == last.table && string(database) == last.database {
			return lastWanted, nil
		}
		if wanted, ok := verdicts[tableName{string(database), string(table)}]; ok {
			return wanted, nil
		}
		name := tableName{string(database), string(table)}
		wanted, err := f.judge(name)
		if err == nil && len(verdicts) < maxVerdicts {
			if verdicts[name] = wanted; wanted {
				last, lastWanted = name, true
			}
		}
		return wanted, err
	}
}
