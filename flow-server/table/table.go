// Package table reads and writes table schemas and rows.
package table

import "github.com/flowgo/flowgo/flow-server/internal/table"

// Any is [table.Any].
const Any = table.Any

// AppendRow is [table.AppendRow].
var AppendRow = table.AppendRow

// Bool is [table.Bool].
const Bool = table.Bool

// Column is [table.Column].
type Column = table.Column

// Date is [table.Date].
const Date = table.Date

// Date32 is [table.Date32].
const Date32 = table.Date32

// Datetime is [table.Datetime].
const Datetime = table.Datetime

// Datetime64 is [table.Datetime64].
const Datetime64 = table.Datetime64

// Decimal is [table.Decimal].
const Decimal = table.Decimal

// DecodeRow is [table.DecodeRow].
var DecodeRow = table.DecodeRow

// Derive is [table.Derive].
var Derive = table.Derive

// Dict is [table.Dict].
const Dict = table.Dict

// Double is [table.Double].
const Double = table.Double

// Float is [table.Float].
const Float = table.Float

// FormatRow is [table.FormatRow].
var FormatRow = table.FormatRow

// Int64 is [table.Int64].
const Int64 = table.Int64

// Int8 is [table.Int8].
const Int8 = table.Int8

// Interval is [table.Interval].
const Interval = table.Interval

// Interval64 is [table.Interval64].
const Interval64 = table.Interval64

// Kind is [table.Kind].
type Kind = table.Kind

// List is [table.List].
const List = table.List

// Member is [table.Member].
type Member = table.Member

// NewDecoder is [table.NewDecoder].
var NewDecoder = table.NewDecoder

// Optional is [table.Optional].
const Optional = table.Optional

// OptionalOf is [table.OptionalOf].
var OptionalOf = table.OptionalOf

// ParseSchema is [table.ParseSchema].
var ParseSchema = table.ParseSchema

// Schema is [table.Schema].
type Schema = table.Schema

// SchemaFromNode is [table.SchemaFromNode].
var SchemaFromNode = table.SchemaFromNode

// String is [table.String].
const String = table.String

// Struct is [table.Struct].
const Struct = table.Struct

// Tagged is [table.Tagged].
const Tagged = table.Tagged

// Timestamp is [table.Timestamp].
const Timestamp = table.Timestamp

// Timestamp64 is [table.Timestamp64].
const Timestamp64 = table.Timestamp64

// Tuple is [table.Tuple].
const Tuple = table.Tuple

// Type is [table.Type].
type Type = table.Type

// UTF8 is [table.UTF8].
const UTF8 = table.UTF8

// Uint64 is [table.Uint64].
const Uint64 = table.Uint64

// Unknown is [table.Unknown].
const Unknown = table.Unknown

// Value is [table.Value].
type Value = table.Value

// ValueBool is [table.ValueBool].
const ValueBool = table.ValueBool

// ValueDouble is [table.ValueDouble].
const ValueDouble = table.ValueDouble

// ValueInt64 is [table.ValueInt64].
const ValueInt64 = table.ValueInt64

// ValueNull is [table.ValueNull].
const ValueNull = table.ValueNull

// ValueString is [table.ValueString].
const ValueString = table.ValueString

// ValueType is [table.ValueType].
type ValueType = table.ValueType

// ValueUint64 is [table.ValueUint64].
const ValueUint64 = table.ValueUint64

// Variant is [table.Variant].
const Variant = table.Variant
