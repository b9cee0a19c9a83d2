// Package nexmark answers seven NEXMark queries. Queries with the same key share a computation.
package nexmark

import (
	"cmp"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

const (
	windowSize     = 10 * time.Second
	longestAuction = 20 * time.Second
)

var (
	eventTime   = flow.EventTimeMillis("date_time", 4*time.Second)
	hotItems    = operator.Top("bid_counts", "q5", 1, byBids, "window_end")
	highestBids = operator.Top("high_bids", "q7", 1, byPrice, "window_end")
)

// Pipeline reads persons, auctions and bids, and writes a queue for each query.
var Pipeline = flow.Bundle(
	flow.FromQueue[Person]("person", eventTime),
	flow.FromQueue[Auction]("auction", eventTime),
	flow.FromQueue[Bid]("bid", eventTime),
	flow.Transform("sellers", sellers),
	flow.Transform("auctions", auctions),
	flow.Transform("hot_items", hotItems.Setup),
	flow.Transform("highest_bids", highestBids.Setup),
	flow.Transform("sessions", sessions),
	flow.Transform("large_bids", largeBids),
	flow.ToQueue("q3"), flow.ToQueue("q5"), flow.ToQueue("q7"), flow.ToQueue("q8"),
	flow.ToQueue("q9"), flow.ToQueue("q11"), flow.ToQueue("q100"),
)

func byBids(a, b HotItem) int  { return cmp.Compare(a.Bids, b.Bids) }
func byPrice(a, b HighBid) int { return cmp.Compare(a.Price, b.Price) }

// sellers answers q3, an interval join, and q8, a windowed join. It also passes auctions on under the bids' name for them.
func sellers(job *flow.Job) error {
	person := flow.KeyBy[int64](job, "seller")
	q3, q8 := flow.NewOutput[LocalItem](job, "q3"), flow.NewOutput[NewSeller](job, "q8")
	lots := flow.NewOutput[Lot](job, "lot")

	local := operator.NewJoin[Person, int64](job, "local", time.Minute, time.Minute)
	local.OnPair(func(ctx *flow.Context, p Person, auction int64) error {
		q3.Emit(ctx, LocalItem{p.Name, p.City, p.State, auction})
		return nil
	})
	active := operator.NewWindows(job, "active", operator.Tumbling(windowSize), func(into *activity, part activity) {
		*into = activity{into.Joined || part.Joined, max(into.Name, part.Name), into.Sells || part.Sells}
	})
	active.OnClose(func(ctx *flow.Context, w operator.Window, did activity) error {
		if did.Joined && did.Sells {
			q8.Emit(ctx, NewSeller{w.End.UnixMilli(), person.Get(ctx), did.Name})
		}
		return nil
	})

	flow.NewInput[Person](job, "person").KeyBy("id").OnMessage(func(ctx *flow.Context, p Person) error {
		if p.State == "OR" || p.State == "ID" || p.State == "CA" {
			local.AddLeft(ctx, p)
		}
		active.Add(ctx, activity{Joined: true, Name: p.Name})
		return nil
	})
	flow.NewInput[Auction](job, "auction").OnMessage(func(ctx *flow.Context, a Auction) error {
		lots.Emit(ctx, Lot{a.ID, a.Seller, a.Expires, a.Time})
		if a.Category == 10 {
			local.AddRight(ctx, a.ID)
		}
		active.Add(ctx, activity{Sells: true})
		return nil
	})
	return nil
}

// auctions answers q9, and gives the candidates for q5 and q7.
func auctions(job *flow.Job) error {
	auction := flow.KeyBy[int64](job, "auction")
	bidCounts, highBids := hotItems.NewCandidates(job), highestBids.NewCandidates(job)

	counts := operator.NewWindows[int64](job, "counts", operator.Sliding(windowSize, 2*time.Second), operator.Sum)
	counts.OnClose(func(ctx *flow.Context, w operator.Window, bids int64) error {
		bidCounts.Emit(ctx, w.End, HotItem{w.End.UnixMilli(), auction.Get(ctx), bids})
		return nil
	})
	offer := winners(job)

	flow.NewInput[Bid](job, "bid").OnMessage(func(ctx *flow.Context, b Bid) error {
		counts.Add(ctx, 1)
		end := b.Time - b.Time%windowSize.Milliseconds() + windowSize.Milliseconds()
		highBids.Emit(ctx, time.UnixMilli(end), HighBid{end, b.Auction, b.Bidder, b.Price})
		offer(ctx, b)
		return nil
	})
	return nil
}

// winners answers q9, and returns what to do with a bid. Each auction keeps only its best one.
func winners(job *flow.Job) func(*flow.Context, Bid) {
	auction, q9 := flow.NewKey[int64](job), flow.NewOutput[Sale](job, "q9")
	open := operator.NewExpiring[contest](job, "open", longestAuction+time.Second)
	closing := operator.NewAlarm(job, "closing").OnFire(func(ctx *flow.Context) error {
		won, _ := open.Get(ctx)
		open.Clear(ctx)
		q9.Emit(ctx, Sale{auction.Get(ctx), won.Seller, won.Best.Bidder, won.Best.Price})
		return nil
	})
	offer := func(ctx *flow.Context, b Bid) (isKnown bool) {
		c, isKnown := open.Get(ctx)
		order := cmp.Or(cmp.Compare(b.Price, c.Best.Price), cmp.Compare(c.Best.Time, b.Time), cmp.Compare(c.Best.ID, b.ID))
		if isKnown && order > 0 && c.Time <= b.Time && b.Time <= c.Expires {
			open.Mutate(ctx).Best = leader{b.ID, b.Bidder, b.Price, b.Time}
			closing.Set(ctx, time.UnixMilli(c.Expires))
		}
		return isKnown
	}
	// A bid that may have overtaken its auction waits until the watermark says that the auction must have come.
	early := operator.NewOrdered[Bid](job, "early").OnNext(func(ctx *flow.Context, b Bid) error {
		offer(ctx, b)
		return nil
	})
	flow.NewInput[Lot](job, "lot").TimeByMillis("date_time").OnMessage(func(ctx *flow.Context, lot Lot) error {
		*open.Mutate(ctx) = contest{Seller: lot.Seller, Time: lot.Time, Expires: lot.Expires}
		return nil
	})
	return func(ctx *flow.Context, b Bid) {
		if offer(ctx, b) {
			return
		}
		if lotsUpTo, _ := ctx.StreamWatermarks("lot"); b.Time >= lotsUpTo.UnixMilli() {
			early.Add(ctx, b)
		}
	}
}

// sessions answers q11. It also picks the large bids, so that the others need not go to a third computation.
func sessions(job *flow.Job) error {
	bidder, q11 := flow.KeyBy[int64](job, "bidder"), flow.NewOutput[Session](job, "q11")
	visits := operator.NewWindows[int64](job, "visits", operator.Sessions(10*time.Second), operator.Sum)
	visits.OnClose(func(ctx *flow.Context, w operator.Window, bids int64) error {
		q11.Emit(ctx, Session{bidder.Get(ctx), w.Start.UnixMilli(), w.End.UnixMilli(), bids})
		return nil
	})
	large := flow.NewOutput[Bid](job, "large")
	flow.NewInput[Bid](job, "bid").OnMessage(func(ctx *flow.Context, b Bid) error {
		visits.Add(ctx, 1)
		if b.Price >= 10_000_000 {
			large.Emit(ctx, b)
		}
		return nil
	})
	return nil
}

// largeBids answers q100.
func largeBids(job *flow.Job) error {
	flow.KeyBy[int64](job, "id")
	seen, q100 := operator.NewDedupe(job, "seen", time.Minute), flow.NewOutput[LargeBid](job, "q100")
	flow.NewInput[Bid](job, "large").TimeByMillis("date_time").OnMessage(func(ctx *flow.Context, b Bid) error {
		if seen.First(ctx) {
			q100.Emit(ctx, LargeBid{b.ID, b.Auction, b.Bidder, b.Price})
		}
		return nil
	})
	return nil
}
