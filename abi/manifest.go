package abi

// Manifest is a module's description of itself.
type Manifest struct {
	ABI int `json:"abi"`
	// PointerSize is the bytes, 4 or 8, of each address and length inside a row.
	PointerSize uint32  `json:"pointer_size"`
	Params      []Param `json:"params,omitempty"`
	// Steps starts with the input. Every other step reads from an earlier one.
	Steps []*Step `json:"steps"`
}

// Param declares a value that --param sets.
type Param struct {
	Name     string `json:"name"`
	Help     string `json:"help,omitempty"`
	Default  string `json:"default,omitempty"`
	Required bool   `json:"required,omitempty"`
}

// StepKind says what a step does.
type StepKind string

// The kinds of step.
const (
	Input     StepKind = "input"
	Map       StepKind = "map"
	FlatMap   StepKind = "flat_map"
	EventTime StepKind = "time"
	Lookup    StepKind = "lookup"
	Reduce    StepKind = "reduce"
	Aggregate StepKind = "aggregate"
	Count     StepKind = "count"
	Sum       StepKind = "sum"
	Min       StepKind = "min"
	Max       StepKind = "max"
	Avg       StepKind = "avg"
	Process   StepKind = "process"
	Output    StepKind = "output"
)

// Aggregates reports whether steps of this kind sum up the rows of a key and window.
func (k StepKind) Aggregates() bool {
	return k == Reduce || k == Aggregate || k == Count || k.takesValue()
}

// takesValue reports whether the host computes this kind of step from a value for each row.
func (k StepKind) takesValue() bool { return k == Sum || k == Min || k == Max || k == Avg }

// Step is one node of a module's graph. docs/abi.md says which fields each kind uses.
type Step struct {
	Kind StepKind `json:"kind"`
	Name string   `json:"name,omitempty"`
	// From is the index of the step whose rows this one takes.
	From int `json:"from"`
	// Row is the type of the rows that the step gives, unless that is the type that it takes.
	Row *Type `json:"row,omitempty"`
	// Function and Merge are numbers of the module's choosing, above zero, which the host passes back to it.
	Function uint32 `json:"function,omitempty"`
	Merge    uint32 `json:"merge,omitempty"`

	Key    *Selector `json:"key,omitempty"`
	Value  *Selector `json:"value,omitempty"`
	Window *Window   `json:"window,omitempty"`
	// Delay is how far the watermark lags, in milliseconds.
	Delay *int64 `json:"delay,omitempty"`

	State *Type `json:"state,omitempty"`
	Item  *Type `json:"item,omitempty"`
	// TTL is in milliseconds.
	TTL int64 `json:"ttl,omitempty"`

	// Table names a lookup table, and By its fields that the key is compared with.
	Table string   `json:"table,omitempty"`
	By    []string `json:"by,omitempty"`
}

// Selector is a function that gives one value for each row.
type Selector struct {
	Function uint32 `json:"function"`
	Type     *Type  `json:"type"`
}

// Window says which rows of a key are aggregated together. Times are in milliseconds.
type Window struct {
	Kind WindowKind `json:"kind"`
	// Size is the length of a window, the gap of a session, or the number of rows.
	Size     int64 `json:"size"`
	Slide    int64 `json:"slide,omitempty"`
	Offset   int64 `json:"offset,omitempty"`
	Lateness int64 `json:"lateness,omitempty"`
}

// WindowKind is a way to cut a key's rows into windows.
type WindowKind string

// The kinds of window.
const (
	Tumble      WindowKind = "tumble"
	Hop         WindowKind = "hop"
	Session     WindowKind = "session"
	CountWindow WindowKind = "count"
)

// The fields of the row that an aggregating step other than Reduce gives.
const (
	ResultKey = iota
	ResultValue
	ResultStart
	ResultEnd
)

// The fields of the row that a Lookup gives.
const (
	JoinedRow = iota
	JoinedMatch
)

// RowOf returns the type of the rows that a step gives.
func (m *Manifest) RowOf(step int) *Type {
	for m.Steps[step].Row == nil {
		step = m.Steps[step].From
	}
	return m.Steps[step].Row
}

// TableRow returns the type of the rows in a Lookup's table.
func (s *Step) TableRow() *Type { return s.Row.Fields[JoinedMatch].Type.Element }
