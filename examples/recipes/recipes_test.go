package recipes

import (
	"fmt"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func minute(n int) time.Time { return time.Date(2025, 3, 1, 0, n, 0, 0, time.UTC) }

// pay makes a payment in which the one name stands for the id, the card and the shop.
func pay(name string, cents int64, at int) Payment {
	return Payment{name, name, name, cents, minute(at)}
}

func TestUnique(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("unique", Unique))
	flowtest.Push(p, "payments", pay("a", 5, 0), pay("a", 5, 23*60), pay("a", 5, 24*60))
	flowtest.Expect(p, "unique", pay("a", 5, 0), pay("a", 5, 24*60))
}

func TestTimeout(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("timeout", Timeout))
	flowtest.Push(p, "pings", Event{"a", minute(20)}, Event{"a", minute(0)}, Event{"a", minute(4)})
	p.AdvanceWatermark(minute(24))
	flowtest.Expect(p, "silent", Event{"a", minute(9)})
}

func TestMovingTotal(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("total", MovingTotal))
	flowtest.Push(p, "payments", pay("a", 20, 30), pay("a", 1, 0), pay("a", 300, 60))
	p.Finish()
	flowtest.ExpectInOrder(p, "totals", Total{"a", minute(0), 1}, Total{"a", minute(30), 21}, Total{"a", minute(60), 320})
}

func TestSessions(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("sessions", Sessions))
	flowtest.Push(p, "clicks", Event{"a", minute(0)}, Event{"a", minute(40)}, Event{"a", minute(20)}, Event{"a", minute(70)})
	p.AdvanceWatermark(minute(70))
	flowtest.Expect(p, "visits", Total{"a", minute(70), 3})
}

func TestPaid(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("paid", Paid))
	flowtest.Push(p, "payments", pay("a", 5, 15), pay("b", 5, 16))
	flowtest.Push(p, "orders", Event{"a", minute(0)}, Event{"b", minute(0)})
	flowtest.Expect(p, "delays", Delay{"a", 900})
}

func TestUnpaid(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("unpaid", Unpaid))
	flowtest.Push(p, "orders", Event{"a", minute(0)}, Event{"b", minute(0)})
	flowtest.Push(p, "payments", pay("a", 5, 59), pay("b", 5, 60))
	p.Finish()
	flowtest.Expect(p, "unpaid", Event{"b", minute(0)})
}

func TestTopTen(t *testing.T) {
	p := flowtest.New(t, "", TopTen)
	var want []Total
	for cents := int64(12); cents > 0; cents-- {
		flowtest.Push(p, "payments", pay(fmt.Sprint("shop", cents), cents, 0))
		want = append(want, Total{fmt.Sprint("shop", cents), minute(1), cents})
	}
	p.AdvanceWatermark(minute(1))
	flowtest.ExpectInOrder(p, "top_ten", want[:10]...)
}

func TestHourly(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("hourly", Hourly))
	flowtest.Push(p, "payments", pay("a", 1, 0))
	p.AdvanceWatermark(minute(65))
	flowtest.Push(p, "payments", pay("a", 20, 30))
	p.AdvanceWatermark(minute(70))
	flowtest.Push(p, "payments", pay("a", 300, 45))
	flowtest.ExpectInOrder(p, "hourly", Total{"a", minute(60), 1}, Total{"a", minute(60), 21})
	flowtest.Expect(p, "late", pay("a", 300, 45))
}
