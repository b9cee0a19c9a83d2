package table

import "math"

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

// The time types, in the number of microseconds that one step of each takes.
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

// bounds is an inclusive range of integers that includes zero.
type bounds struct {
	min int64
	max uint64
}

// holds reports whether the range has the integer with the given bits.
func (b bounds) holds(bits uint64, signed bool) bool {
	if signed && int64(bits) < 0 {
		return int64(bits) >= b.min
	}
	return bits <= b.max
}

type kindInfo struct {
	name  string
	value ValueType
	bounds
	step int64 // of a point in time, in microseconds
	// A kind with a time zone holds a value of the kind base in width bytes.
	base  Kind
	width int
}

var kinds = [...]kindInfo{
	Unknown:       {name: "unknown", value: ValueAny},
	Int8:          {name: "int8", value: ValueInt64, bounds: bounds{math.MinInt8, math.MaxInt8}},
	Int16:         {name: "int16", value: ValueInt64, bounds: bounds{math.MinInt16, math.MaxInt16}},
	Int32:         {name: "int32", value: ValueInt64, bounds: bounds{math.MinInt32, math.MaxInt32}},
	Int64:         {name: "int64", value: ValueInt64, bounds: bounds{math.MinInt64, math.MaxInt64}},
	Uint8:         {name: "uint8", value: ValueUint64, bounds: bounds{0, math.MaxUint8}},
	Uint16:        {name: "uint16", value: ValueUint64, bounds: bounds{0, math.MaxUint16}},
	Uint32:        {name: "uint32", value: ValueUint64, bounds: bounds{0, math.MaxUint32}},
	Uint64:        {name: "uint64", value: ValueUint64, bounds: bounds{0, math.MaxUint64}},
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
	Interval:      {name: "interval", value: ValueInt64, bounds: bounds{1 - narrowEnd, uint64(narrowEnd - 1)}},
	Date32:        instantKind("date32", wideStart, wideEnd, day),
	Datetime64:    instantKind("datetime64", wideStart, wideEnd, second),
	Timestamp64:   instantKind("timestamp64", wideStart, wideEnd, microsecond),
	Interval64:    {name: "interval64", value: ValueInt64, bounds: bounds{wideStart - wideEnd, uint64(wideEnd - wideStart)}},
	TzDate:        {name: "tz_date", value: ValueString, base: Date, width: 2},
	TzDatetime:    {name: "tz_datetime", value: ValueString, base: Datetime, width: 4},
	TzTimestamp:   {name: "tz_timestamp", value: ValueString, base: Timestamp, width: 8},
	TzDate32:      {name: "tz_date32", value: ValueString, base: Date32, width: 4},
	TzDatetime64:  {name: "tz_datetime64", value: ValueString, base: Datetime64, width: 8},
	TzTimestamp64: {name: "tz_timestamp64", value: ValueString, base: Timestamp64, width: 8},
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
	info := kindInfo{name: name, value: ValueUint64, bounds: bounds{start / step, uint64(end/step - 1)}, step: step}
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

func (k Kind) isSimple() bool   { return k != Unknown && k <= Void }
func (k Kind) isInstant() bool  { return kinds[k].step != 0 }
func (k Kind) isZoned() bool    { return kinds[k].width != 0 }
func (k Kind) isInterval() bool { return k == Interval || k == Interval64 }
func (k Kind) isText() bool     { return k == String || k == UTF8 }
