package table

import (
	"math"
)

// Kind names a logical type without its parameters.
type Kind uint8

// The kinds. Those up to Void are simple: they have no parameters.
const (
	// Unknown stands for a type that a worker sent and this package has not heard of.
	Unknown Kind = iota
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float
	Double
	Bool
	String
	UTF8
	JSON
	UUID
	Date
	Datetime
	Timestamp
	Interval
	Date32
	Datetime64
	Timestamp64
	Interval64
	TzDate
	TzDatetime
	TzTimestamp
	TzDate32
	TzDatetime64
	TzTimestamp64
	Any
	Null
	Void
	Decimal
	Optional
	List
	Struct
	Tuple
	Dict
	Variant
	Tagged
)

// The steps of the time types, in microseconds.
const (
	microsecond int64 = 1
	second            = 1_000_000 * microsecond
	day               = 86_400 * second
)

// The days that the narrow and the wide time types span. The ends are exclusive.
const (
	narrowEnd = 49_673 * day
	wideStart = -53_375_809 * day
	wideEnd   = 53_375_808 * day
)

// Range is an inclusive range of integers that includes zero.
type Range struct {
	Min int64
	Max uint64
}

// Holds reports whether the range has the integer with the given bits.
func (b Range) Holds(bits uint64, signed bool) bool {
	if signed && int64(bits) < 0 {
		return int64(bits) >= b.Min
	}
	return bits <= b.Max
}

type kindInfo struct {
	name  string
	value ValueType
	Range
	step int64 // of a point in time, in microseconds
}

var kinds = [...]kindInfo{
	Unknown:       {name: "unknown", value: ValueAny},
	Int8:          {name: "int8", value: ValueInt64, Range: Range{math.MinInt8, math.MaxInt8}},
	Int16:         {name: "int16", value: ValueInt64, Range: Range{math.MinInt16, math.MaxInt16}},
	Int32:         {name: "int32", value: ValueInt64, Range: Range{math.MinInt32, math.MaxInt32}},
	Int64:         {name: "int64", value: ValueInt64, Range: Range{math.MinInt64, math.MaxInt64}},
	Uint8:         {name: "uint8", value: ValueUint64, Range: Range{0, math.MaxUint8}},
	Uint16:        {name: "uint16", value: ValueUint64, Range: Range{0, math.MaxUint16}},
	Uint32:        {name: "uint32", value: ValueUint64, Range: Range{0, math.MaxUint32}},
	Uint64:        {name: "uint64", value: ValueUint64, Range: Range{0, math.MaxUint64}},
	Float:         {name: "float", value: ValueDouble},
	Double:        {name: "double", value: ValueDouble},
	Bool:          {name: "bool", value: ValueBool},
	String:        {name: "string", value: ValueString},
	UTF8:          {name: "utf8", value: ValueString},
	JSON:          {name: "json", value: ValueString},
	UUID:          {name: "uuid", value: ValueString},
	Date:          instantKind("date", 0, narrowEnd, day),
	Datetime:      instantKind("datetime", 0, narrowEnd, second),
	Timestamp:     instantKind("timestamp", 0, narrowEnd, microsecond),
	Interval:      {name: "interval", value: ValueInt64, Range: Range{1 - narrowEnd, uint64(narrowEnd - 1)}},
	Date32:        instantKind("date32", wideStart, wideEnd, day),
	Datetime64:    instantKind("datetime64", wideStart, wideEnd, second),
	Timestamp64:   instantKind("timestamp64", wideStart, wideEnd, microsecond),
	Interval64:    {name: "interval64", value: ValueInt64, Range: Range{wideStart - wideEnd, uint64(wideEnd - wideStart)}},
	TzDate:        {name: "tz_date", value: ValueString},
	TzDatetime:    {name: "tz_datetime", value: ValueString},
	TzTimestamp:   {name: "tz_timestamp", value: ValueString},
	TzDate32:      {name: "tz_date32", value: ValueString},
	TzDatetime64:  {name: "tz_datetime64", value: ValueString},
	TzTimestamp64: {name: "tz_timestamp64", value: ValueString},
	Any:           {name: "yson", value: ValueAny},
	Null:          {name: "null", value: ValueNull},
	Void:          {name: "void", value: ValueNull},
	Decimal:       {name: "decimal", value: ValueString},
	Optional:      {name: "optional", value: ValueComposite},
	List:          {name: "list", value: ValueComposite},
	Struct:        {name: "struct", value: ValueComposite},
	Tuple:         {name: "tuple", value: ValueComposite},
	Dict:          {name: "dict", value: ValueComposite},
	Variant:       {name: "variant", value: ValueComposite},
	Tagged:        {name: "tagged", value: ValueComposite},
}

func instantKind(name string, start, end, step int64) kindInfo {
	info := kindInfo{name: name, value: ValueUint64, Range: Range{start / step, uint64(end/step - 1)}, step: step}
	if start < 0 {
		info.value = ValueInt64
	}
	return info
}

// String returns the kind's name in type_v3.
func (k Kind) String() string { return kinds[k].name }

// legacyName returns the name of a simple kind in a column's "type" key.
func (k Kind) legacyName() string {
	switch k {
	case Bool:
		return "boolean"
	case Any:
		return "any"
	default:
		return k.String()
	}
}

func (k Kind) isSimple() bool { return k != Unknown && k <= Void }

// ValueType returns the physical type of the kind's cells.
func (k Kind) ValueType() ValueType { return kinds[k].value }

// Range returns the values of a kind that is stored as an integer.
func (k Kind) Range() Range { return kinds[k].Range }

// Step returns the unit of a point in time, in microseconds. It is 0 for the other kinds.
func (k Kind) Step() int64 { return kinds[k].step }

// IsInstant reports whether the kind is a point in time without a zone.
func (k Kind) IsInstant() bool { return k.Step() != 0 }

// IsZoned reports whether the kind is a point in time with a zone.
func (k Kind) IsZoned() bool { return k >= TzDate && k <= TzTimestamp64 }

// IsInterval reports whether the kind is a length of time.
func (k Kind) IsInterval() bool { return k == Interval || k == Interval64 }

// IsText reports whether the kind is string or utf8.
func (k Kind) IsText() bool { return k == String || k == UTF8 }
