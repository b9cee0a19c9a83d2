// Package spec reads and checks pipeline configs.
package spec

import (
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// AsyncTableSink is [spec.AsyncTableSink].
const AsyncTableSink = spec.AsyncTableSink

// Check is [spec.Check].
var Check = spec.Check

// CheckOptions is [spec.CheckOptions].
type CheckOptions = spec.CheckOptions

// Class is [spec.Class].
type Class = spec.Class

// CompanionManager is [spec.CompanionManager].
const CompanionManager = spec.CompanionManager

// CompanionResource is [spec.CompanionResource].
const CompanionResource = spec.CompanionResource

// Computation is [spec.Computation].
type Computation = spec.Computation

// Config is [spec.Config].
type Config = spec.Config

// Finding is [finding.Finding].
type Finding = finding.Finding

// FromNode is [spec.FromNode].
var FromNode = spec.FromNode

// HasErrors is [finding.HasErrors].
var HasErrors = finding.HasErrors

// Load is [spec.Load].
var Load = spec.Load

// ManagerAlias is [spec.ManagerAlias].
const ManagerAlias = spec.ManagerAlias

// MaxSize is [spec.MaxSize].
const MaxSize = spec.MaxSize

// Parse is [spec.Parse].
var Parse = spec.Parse

// Path is [spec.Path].
type Path = spec.Path

// QueueSource is [spec.QueueSource].
const QueueSource = spec.QueueSource

// RandomSource is [spec.RandomSource].
const RandomSource = spec.RandomSource

// Report is [spec.Report].
type Report = spec.Report

// Requirement is [spec.Requirement].
type Requirement = spec.Requirement

// Severity is [finding.Severity].
type Severity = finding.Severity

// SeverityError is [finding.Error].
const SeverityError = finding.Error

// SeverityWarning is [finding.Warning].
const SeverityWarning = finding.Warning

// Suggest is [suggest.Hint].
var Suggest = suggest.Hint

// SwiftMap is [spec.SwiftMap].
const SwiftMap = spec.SwiftMap

// SwiftPassthroughSource is [spec.SwiftPassthroughSource].
const SwiftPassthroughSource = spec.SwiftPassthroughSource

// SwiftSource is [spec.SwiftSource].
const SwiftSource = spec.SwiftSource

// SyncTableSink is [spec.SyncTableSink].
const SyncTableSink = spec.SyncTableSink

// SyntaxError is [spec.SyntaxError].
type SyntaxError = spec.SyntaxError

// Timer is [spec.Timer].
type Timer = spec.Timer

// Transform is [spec.Transform].
const Transform = spec.Transform

// TransformSource is [spec.TransformSource].
const TransformSource = spec.TransformSource

// Visitor is [spec.Visitor].
type Visitor = spec.Visitor

// Schema returns the public form of a schema in a config or a report.
var Schema = opaque.Wrap

// Schemas is [Schema] for a map.
var Schemas = opaque.WrapAll

// Models undoes [Schemas].
var Models = opaque.UnwrapAll
