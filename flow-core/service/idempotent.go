package service

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// IdempotencyHeader carries the key by which a service knows a repeated request. To send a key of
// your own, such as a payment's id, set it with [Header].
const IdempotencyHeader = "Idempotency-Key"

// Idempotent gives the request an idempotency key, so that the client may retry a POST. The key comes
// from the ids of the computation and of ctx's message or timer, the method, the path, the query and the
// parts. So it is the same when the batch is retried, even by another process or with another body.
//
// If a handler sends several requests to one URL, tell them apart with parts. In OnKey and OnBatch, give
// the Context of the message that the request is for. The call fails in an operator's callback, which has no message.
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

func (s *keySource) addTo(request Request) error {
	computation, ok := s.call.Value(driver.ComputationKey{}).(string)
	if !ok {
		return errors.New("service.Idempotent needs a newer flow-server; upgrade that module")
	}
	// One timer of the SDK's serves many rows or windows, and which ones depends on the batch.
	if strings.HasPrefix(s.call.Stream(), "flowgo_") {
		return errors.New("service.Idempotent needs a message, and an operator's callback has none; " +
			"make the call in the next computation, or send a key of your own with service.Header")
	}
	origin := computation + os.Getenv(driver.RunVariable)
	key := deriveKey(append([]string{origin, s.call.MessageID(), request.Method, request.Path, request.Query.Encode()}, s.parts...))
	request.Header.Set(IdempotencyHeader, key)
	return s.claim(key, request.Body)
}

// keySlot names a key in the slots of a batch. That slot holds a keyUse.
type keySlot string

type keyUse struct {
	call *driver.Call
	body [sha256.Size]byte
}

// claim refuses a second body for a key within one run of a handler. A service would take that request
// for a repeat, and might drop it in silence. A handler that is run again after an undo starts afresh.
func (s *keySource) claim(key string, body []byte) error {
	slots, ok := s.call.Value(driver.SlotsKey{}).(*sync.Map)
	if !ok {
		return nil
	}
	use := keyUse{(*driver.Call)(s.call), sha256.Sum256(body)}
	slot, _ := slots.LoadOrStore(keySlot(key), use)
	switch first := slot.(keyUse); {
	case !first.call.Live():
		slots.Store(keySlot(key), use)
	case first.body != use.body:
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
