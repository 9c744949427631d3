package job

import (
	"errors"

	"github.com/weirstream/weir/plan"
)

type script struct{}

var errNoSQL = errors.New("this build has no SQL")

func (*script) Settings() *plan.Job                         { return nil }
func (*script) Sink(string, *plan.Step) (*plan.Step, error) { return nil, errNoSQL }
func (l *loader) planScript() (*plan.Job, error)            { return nil, errNoSQL }
func (l *loader) loadTables() (*script, error)              { return nil, nil }
func isTable(*script, string) bool                          { return false }

func readTable(*script, string, wanted) (root, last *plan.Step, err error) { return nil, nil, errNoSQL }
