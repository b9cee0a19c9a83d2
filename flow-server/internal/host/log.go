package host

import (
	"context"
	"encoding"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

// hidingHandler hides the secrets in records before the user's handler gets them. A value without a
// secret keeps its type.
type hidingHandler struct {
	next    slog.Handler
	secrets *secret.Set
}

func (h *hidingHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h *hidingHandler) Handle(ctx context.Context, record slog.Record) error {
	hidden := slog.NewRecord(record.Time, record.Level, h.secrets.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		hidden.AddAttrs(h.hide(attr))
	}
	return h.next.Handle(ctx, hidden)
}

func (h *hidingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &hidingHandler{h.next.WithAttrs(h.hideAll(attrs)), h.secrets}
}

func (h *hidingHandler) WithGroup(name string) slog.Handler {
	return &hidingHandler{h.next.WithGroup(name), h.secrets}
}

func (h *hidingHandler) hideAll(attrs []slog.Attr) []slog.Attr {
	hidden := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		hidden[i] = h.hide(attr)
	}
	return hidden
}

func (h *hidingHandler) hide(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve()
	switch value.Kind() {
	case slog.KindGroup:
		value = h.hideGroup(attr.Key, value)
	case slog.KindString, slog.KindInt64, slog.KindUint64:
		text := value.String()
		if hidden := h.secrets.Named(attr.Key, text); hidden != text {
			value = slog.StringValue(hidden)
		}
	case slog.KindAny:
		value = h.hideAny(attr.Key, value)
	}
	return slog.Attr{Key: h.secrets.Text(attr.Key), Value: value}
}

// hideGroup hides all of a group that has a secret name, as hideAny does with a struct.
func (h *hidingHandler) hideGroup(key string, group slog.Value) slog.Value {
	const anything = "group"
	if hidden := h.secrets.Named(key, anything); hidden != anything {
		return slog.StringValue(hidden)
	}
	return slog.GroupValue(h.hideAll(group.Group())...)
}

// hideAny looks at a value both as text and as JSON, since the next handler may write either, and
// only JSON follows pointers.
func (h *hidingHandler) hideAny(key string, value slog.Value) slog.Value {
	text, isOwn := asText(value.Any())
	encoded := asJSON(value.Any())
	hiddenText, hiddenJSON := h.secrets.Named(key, text), h.secrets.Text(encoded)
	switch {
	case hiddenText == text && hiddenJSON == encoded:
		return value
	case hiddenJSON != encoded && !isOwn && h.secrets.Text(text) == hiddenText:
		// JSON shows where a value with spaces ends. It will not do if the key makes all of it secret.
		return slog.StringValue(hiddenJSON)
	}
	return slog.StringValue(hiddenText)
}

// asText returns what slog's text handler would write, and whether the value chose that itself.
func asText(value any) (text string, isOwn bool) {
	defer func() { _ = recover() }() // The next handler meets the same panic, and reports it.
	switch value := value.(type) {
	case encoding.TextMarshaler:
		data, _ := value.MarshalText() // The next handler reports this too.
		return string(data), true
	case []byte:
		return string(value), true
	case error, fmt.Stringer:
		isOwn = true
	}
	return fmt.Sprintf("%+v", value), isOwn
}

// asJSON returns what slog's JSON handler would write, or "" if that is an error's text or nothing.
func asJSON(value any) string {
	defer func() { _ = recover() }() // As in asText.
	_, isError := value.(error)
	_, isMarshaler := value.(json.Marshaler)
	if isError && !isMarshaler {
		return ""
	}
	data, _ := json.Marshal(value) // What cannot be encoded reveals nothing.
	return string(data)
}
