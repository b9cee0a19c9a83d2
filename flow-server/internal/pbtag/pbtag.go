// Package pbtag names the protobuf tags that the hand-written codecs of batches read and write.
//
// A tag is the byte before a field: its number shifted left by three, plus its wire type. Each name
// is that of a message in companion.proto, less "ProcessBatch", and then that of the field. A test
// holds every one against the generated descriptor.
package pbtag

// The wire types, which are the bits of a tag under TypeMask.
const (
	Varint          = 0
	Fixed64         = 1
	LengthDelimited = 2
	TypeMask        = 7
)

// The fields of a request, and of the messages that only a request has.
const (
	RequestRequestID            = 1<<3 | LengthDelimited
	RequestJobID                = 2<<3 | LengthDelimited
	RequestComputationID        = 3<<3 | LengthDelimited
	RequestJobInfo              = 4<<3 | LengthDelimited
	RequestStreams              = 5<<3 | LengthDelimited
	RequestMessages             = 6<<3 | LengthDelimited
	RequestTimers               = 7<<3 | LengthDelimited
	RequestInternalStates       = 8<<3 | LengthDelimited
	RequestExternalStates       = 9<<3 | LengthDelimited
	RequestWatermarks           = 10<<3 | LengthDelimited
	RequestVisits               = 11<<3 | LengthDelimited
	RequestJoinedExternalStates = 12<<3 | LengthDelimited
	RequestCurrentTimestamp     = 13<<3 | Varint
	RequestEpochUniqueSeqNo     = 14<<3 | Varint

	StreamStreamID     = 1<<3 | LengthDelimited
	StreamStreamSpecID = 2<<3 | Varint
	StreamSchema       = 3<<3 | LengthDelimited

	KeyedMessageMessage = 1<<3 | LengthDelimited
	KeyedMessageKey     = 2<<3 | LengthDelimited

	// A visit has the same fields as a timer, less the trigger.
	TimerMessageID        = 1<<3 | LengthDelimited
	TimerSystemTimestamp  = 2<<3 | Varint
	TimerEventTimestamp   = 3<<3 | Varint
	TimerStreamID         = 4<<3 | LengthDelimited
	TimerKey              = 5<<3 | LengthDelimited
	TimerTriggerTimestamp = 6<<3 | Varint

	WatermarkStreamID        = 1<<3 | LengthDelimited
	WatermarkWatermark       = 2<<3 | Varint
	WatermarkSystemWatermark = 3<<3 | Varint
)

// The fields of the messages that travel both ways.
const (
	GUIDFirst  = 1<<3 | Fixed64
	GUIDSecond = 2<<3 | Fixed64

	MessageMessageID          = 1<<3 | LengthDelimited
	MessageSystemTimestamp    = 2<<3 | Varint
	MessagePayload            = 4<<3 | LengthDelimited
	MessageStreamSpecID       = 5<<3 | Varint
	MessageEventTimestamp     = 6<<3 | Varint
	MessageAlignmentTimestamp = 7<<3 | Varint

	StateName      = 1<<3 | LengthDelimited
	StateSchema    = 2<<3 | LengthDelimited
	StateItems     = 3<<3 | LengthDelimited
	StateFormat    = 4<<3 | Varint
	StateProtoType = 5<<3 | LengthDelimited

	StateItemKey   = 1<<3 | LengthDelimited
	StateItemErase = 2<<3 | Varint
	StateItemState = 3<<3 | LengthDelimited
)

// The fields of a response, and of the messages that only a response has.
const (
	ResponseRequestID = 1<<3 | LengthDelimited
	ResponseJobID     = 2<<3 | LengthDelimited
	ResponseData      = 3<<3 | LengthDelimited
	ResponseMetrics   = 4<<3 | LengthDelimited
	ResponseStatus    = 5<<3 | Varint

	MetricsAllocatedBytes = 1<<3 | Varint
	MetricsCPUTimeNs      = 2<<3 | Varint

	BatchResultOutput         = 1<<3 | LengthDelimited
	BatchResultInternalStates = 2<<3 | LengthDelimited
	BatchResultExternalStates = 3<<3 | LengthDelimited

	GroupMessages          = 1<<3 | LengthDelimited
	GroupTimers            = 2<<3 | LengthDelimited
	GroupParentIDs         = 3<<3 | LengthDelimited
	GroupDistribute        = 4<<3 | Varint
	GroupDistributePacked  = 4<<3 | LengthDelimited
	GroupMessageIDSuffixes = 5<<3 | LengthDelimited

	NewTimerTriggerTimestamp = 1<<3 | Varint
	NewTimerEventTimestamp   = 2<<3 | Varint
	NewTimerStreamID         = 3<<3 | LengthDelimited

	SuffixMode        = 1<<3 | Varint
	SuffixUserDefined = 2<<3 | LengthDelimited
)
