package main

import (
	"math/big"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/types/receipts"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// printed reads a receipt with its total as text: a column goes with more than one Go type.
type printed struct {
	ID          string           `yson:"id"`
	Day         time.Time        `yson:"day"`
	ReturnUntil time.Time        `yson:"return_until"`
	Total       string           `yson:"total"`
	Payment     receipts.Payment `yson:"payment"`
	Channel     string           `yson:"channel"`
}

func purchase(items ...receipts.Item) receipts.Purchase {
	return receipts.Purchase{
		ID:      "123e4567-e89b-12d3-a456-426614174000",
		At:      time.Date(2025, 3, 1, 15, 30, 0, 0, time.UTC),
		Returns: 24 * time.Hour,
		Items:   items,
		Payment: receipts.Payment{Card: &receipts.Card{Network: "visa", LastDigits: "4242"}},
		Labels:  map[string]string{"channel": "till"},
	}
}

func TestConfigIsDeployable(t *testing.T) { flowtest.Check(t, "pipeline.yson", receipts.Pipeline) }

func TestReceiptIsExact(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", receipts.Pipeline)
	atTill := purchase(
		receipts.Item{Name: "tea", Price: big.NewRat(1, 10), Count: new(int64(3))},
		receipts.Item{Name: "cup", Price: big.NewRat(725, 100)},
		receipts.Item{Name: "pot", Price: big.NewRat(20, 1), Count: new(int64(0))},
	)
	byPhone := purchase()
	byPhone.Payment, byPhone.Device = receipts.Payment{Voucher: new("SPRING")}, &receipts.Device{OS: "android"}
	flowtest.Push(p, "queue", atTill, byPhone)

	day, until := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2025, 3, 2, 15, 30, 0, 0, time.UTC)
	flowtest.ExpectInOrder(p, "receipts",
		printed{atTill.ID, day, until, "7.55", atTill.Payment, "till"},
		printed{byPhone.ID, day, until, "0.00", byPhone.Payment, "android"},
	)
}

func TestTotalThatDoesNotFitFailsTheBatch(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", receipts.Pipeline)
	flowtest.Push(p, "queue", purchase(receipts.Item{Name: "yacht", Price: big.NewRat(90_000_000, 1), Count: new(int64(500))}))
	p.ExpectFailure(`column "total": "45000000000" is too large for a decimal(12, 2)`)
}
