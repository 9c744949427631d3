package syntax

// Name is a name as the script spells it, without quotes. Names are case-sensitive.
type Name struct {
	Pos  Pos
	Text string
}

// Statement is one of *CreateTable, *CreateView, *CreateFunction, *Drop, *Set, *Insert and *Select.
// A statement set appears as its INSERTs.
type Statement interface{ statement() }

// Option is one 'key' = 'value'.
type Option struct {
	Key, Value Name
}

// CreateTable declares a table.
type CreateTable struct {
	Name          Name
	IfNotExists   bool
	Columns       []Column
	Watermark     *Watermark
	PrimaryKey    []Name
	PartitionedBy []Name
	Options       []Option
	Like          *Like
}

// Like names the table whose declaration a new table extends.
type Like struct {
	Table Name
	// Excluded holds the parts left out, of CONSTRAINTS, GENERATED, METADATA, OPTIONS, PARTITIONS and WATERMARKS.
	Excluded map[string]bool
}

// Column is physical, unless it has Metadata or is Computed.
type Column struct {
	Name     Name
	Type     *Type
	Metadata *Name
	Virtual  bool
	Computed *Expr
}

// Watermark is WATERMARK FOR Column AS Expr.
type Watermark struct {
	Column Name
	Expr   *Expr
}

// Type is a type as written. Name is in capitals, with synonyms folded.
type Type struct {
	Pos     Pos
	Name    string
	Sizes   []int
	Members []Column // a ROW's fields; unnamed, an ARRAY's element or a MAP's key and value
	NotNull bool
}

// CreateView names a query. A WITH clause is a list of these.
type CreateView struct {
	Name        Name
	IfNotExists bool
	Columns     []Name
	Query       *Select
}

// CreateFunction names a module.
type CreateFunction struct {
	Name        Name
	IfNotExists bool
	Module      Name
}

// Drop forgets a table, a view or, if Function is set, a function.
type Drop struct {
	Name               Name
	Function, IfExists bool
}

// Set changes a setting.
type Set struct{ Option }

// Insert writes a query's rows to a table.
type Insert struct {
	Pos     Pos
	Table   Name
	Hints   []Option
	Columns []Name
	Query   *Select
}

// Select is a query.
type Select struct {
	Pos      Pos
	With     []*CreateView
	Values   []*Expr  // the rows of VALUES, which has none of the clauses below
	TTLs     []Option // of the hint STATE_TTL, by the name of the input
	Distinct bool
	Items    []Item
	From     *From // nil in SELECT 1
	Joins    []Join
	Where    *Expr
	Grouped  bool
	GroupBy  []*Expr
	Having   *Expr
}

// Item is one entry of a select list.
type Item struct {
	Expr  *Expr
	Alias Name
}

// From is a table or view, a subquery, a window function or a table function.
type From struct {
	Pos     Pos
	Table   Name
	Hints   []Option
	Query   *Select
	Window  *Window
	Call    *Expr
	AsOf    *Expr // FOR SYSTEM_TIME AS OF
	Alias   Name
	Columns []Name
}

// Window is a call of TUMBLE, HOP or SESSION in FROM.
type Window struct {
	Function    Name
	Input       *From
	PartitionBy []Name
	Time        Name
	Intervals   []*Expr // in positional order
}

// Join adds a lookup table or a table function to a query.
type Join struct {
	Pos   Pos
	Left  bool
	Right *From
	On    *Expr
}

// ExprKind says how to read an Expr.
type ExprKind uint8

// The kinds of expression, with the fields that each one uses.
const (
	Number   ExprKind = iota // Text
	String                   // Text
	Bytes                    // Text, decoded
	Boolean                  // Text is TRUE or FALSE
	Null                     //
	Temporal                 // Type.Name and Text, as in DATE '2020-01-01'
	Interval                 // Text, and Unit such as SECOND or DAY TO HOUR
	Ident                    // Text
	Field                    // Args[0].Text
	Star                     // *, or Args[0].*
	Cast                     // Text is CAST or TRY_CAST; Args[0] and Type
	Call                     // Text is a function or an operator, in capitals; Args, Unit, Distinct and Filter
)

// Expr is an expression. Operators and special forms are calls: `a IS NULL` calls "IS NULL", and
// CASE takes its conditions and results in turn, then the ELSE.
type Expr struct {
	Pos      Pos
	Kind     ExprKind
	Text     string
	Args     []*Expr
	Type     *Type
	Unit     string // a keyword argument, such as the HOUR of EXTRACT or the LEADING of TRIM
	Distinct bool
	Filter   *Expr
	height   int
}

func (*CreateTable) statement()    {}
func (*CreateView) statement()     {}
func (*CreateFunction) statement() {}
func (*Drop) statement()           {}
func (*Set) statement()            {}
func (*Insert) statement()         {}
func (*Select) statement()         {}
