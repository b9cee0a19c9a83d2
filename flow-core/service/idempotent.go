package service

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// IdempotencyHeader carries the key by which a service knows a repeated request. To send a key of
// your own, such as a payment's id, set it with [Header].
const IdempotencyHeader = "Idempotency-Key"

// Idempotent gives the request an idempotency key, so that the client may retry a POST. The key comes
// from the id of ctx's message or timer, the method, the path, the query and the parts. So it is the
// same when the batch is retried, even by another process or with another body.
//
// If one message causes several requests to one URL, in one handler or in several computations, tell
// them apart with parts. In OnKey and OnBatch, give the Context of the message that the request is for.
func Idempotent(ctx *flow.Context, parts ...string) Option {
	return Option{func(d *draft) error {
		d.key = &keySource{ctx, parts}
		return nil
	}}
}

// keySource is what an idempotency key is made from, besides the request.
type keySource struct {
	call  *flow.Context
	parts []string
}

// keyUse names one call's use of a key in the slots of its batch. The slot holds the hash of the body.
type keyUse struct {
	call *flow.Context
	key  string
}

func (s *keySource) addTo(request Request) error {
	key := deriveKey(append([]string{s.call.MessageID(), request.Method, request.Path, request.Query.Encode()}, s.parts...))
	request.Header.Set(IdempotencyHeader, key)

	// A service would take a second request with this key for a repeat, and might drop it in silence.
	slots, ok := s.call.Value(driver.SlotsKey{}).(*sync.Map)
	if !ok {
		return nil
	}
	body := sha256.Sum256(request.Body)
	if first, _ := slots.LoadOrStore(keyUse{s.call, key}, body); first != body {
		return errors.New("this handler has sent another body with the same idempotency key; give service.Idempotent a part that tells them apart")
	}
	return nil
}

// deriveKey returns a UUID of version 8, since some services take nothing but UUIDs. Services store
// keys, and a batch may be retried by a newer program, so the result must never change.
func deriveKey(texts []string) string {
	var joined []byte
	for _, text := range texts {
		joined = fmt.Appendf(joined, "%d:%s", len(text), text)
	}
	sum := sha256.Sum256(joined)
	sum[6] = sum[6]&0x0f | 0x80 // the version
	sum[8] = sum[8]&0x3f | 0x80 // the variant
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
