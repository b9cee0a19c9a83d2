// Package receipts adds up purchases. Its messages have uuid, time, decimal, list, struct, variant,
// dict and json columns, and it needs nothing but the standard library to use them.
package receipts

import (
	"math/big"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Pipeline is all that pipeline.yson asks of the companion.
var Pipeline = flow.Transform("total", total)

// Purchase is a row of the source queue.
type Purchase struct {
	ID      string            `yson:"id"`      // uuid
	At      time.Time         `yson:"at"`      // datetime
	Returns time.Duration     `yson:"returns"` // interval
	Items   []Item            `yson:"items"`   // list<struct<...>>
	Payment Payment           `yson:"payment"` // variant<card: ..., voucher: utf8>
	Labels  map[string]string `yson:"labels"`  // dict<utf8, utf8>
	Device  *Device           `yson:"device"`  // optional<json>
}

// Item is a line of a purchase.
type Item struct {
	Name  string   `yson:"name"`
	Price *big.Rat `yson:"price"` // decimal(10, 2)
	Count *int64   `yson:"count"` // optional<uint16>; null means one
}

// Payment is a variant: exactly one of its pointers is set.
type Payment struct {
	Card    *Card   `yson:"card"`
	Voucher *string `yson:"voucher"`
}

// Card is a tuple, so its fields count by position.
type Card struct {
	Network    string
	LastDigits string
}

// Device is JSON, so it has json tags.
type Device struct {
	OS string `json:"os"`
}

// Receipt is what a purchase comes to.
type Receipt struct {
	ID          string    `yson:"id"`           // uuid
	Day         time.Time `yson:"day"`          // date
	ReturnUntil time.Time `yson:"return_until"` // timestamp
	Total       *big.Rat  `yson:"total"`        // decimal(12, 2)
	Payment     Payment   `yson:"payment"`
	Channel     string    `yson:"channel"`
}

func total(job *flow.Job) error {
	receipts := flow.NewOutput[Receipt](job, "receipts")
	flow.NewInput[Purchase](job, "purchases").OnMessage(func(ctx *flow.Context, p Purchase) error {
		receipt := Receipt{
			ID:          p.ID,
			Day:         p.At, // A date column keeps only the day.
			ReturnUntil: p.At.Add(p.Returns),
			Total:       new(big.Rat),
			Payment:     p.Payment,
			Channel:     p.Labels["channel"],
		}
		if p.Device != nil {
			receipt.Channel = p.Device.OS
		}
		for _, item := range p.Items {
			receipt.Total.Add(receipt.Total, item.cost())
		}
		receipts.Emit(ctx, receipt)
		return nil
	})
	return nil
}

func (item Item) cost() *big.Rat {
	if item.Count == nil {
		return item.Price
	}
	return new(big.Rat).Mul(item.Price, big.NewRat(*item.Count, 1))
}
