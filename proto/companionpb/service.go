// Package companionpb holds the messages that a YTsaurus Flow worker and its companion exchange.
package companionpb

// ServiceName is the gRPC name under which the worker calls a companion. A method's path is
// "/" + ServiceName + "/" + its name.
const ServiceName = "NYT.NFlow.NProto.NCompanion.CompanionService"
