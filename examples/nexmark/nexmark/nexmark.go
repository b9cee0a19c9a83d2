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

var eventTime = flow.EventTimeMillis("date_time", 4*time.Second)

// Pipeline reads persons, auctions and bids, and writes a queue for each query.
var Pipeline = flow.Bundle(
	flow.FromQueue[Person]("person", eventTime),
	flow.FromQueue[Auction]("auction", eventTime),
	flow.FromQueue[Bid]("bid", eventTime),
	flow.Transform("sellers", sellers),
	flow.Transform("auctions", auctions),
	flow.Transform("hot_items", operator.Top("bid_counts", "q5", 1, byBids, "window_end")),
	flow.Transform("highest_bids", operator.Top("high_bids", "q7", 1, byPrice, "window_end")),
	flow.Transform("sessions", sessions),
	flow.Transform("large_bids", largeBids),
	flow.ToQueue("q3"), flow.ToQueue("q5"), flow.ToQueue("q7"), flow.ToQueue("q8"),
	flow.ToQueue("q9"), flow.ToQueue("q11"), flow.ToQueue("q100"),
)

func byBids(a, b HotItem) int  { return cmp.Compare(a.Bids, b.Bids) }
func byPrice(a, b HighBid) int { return cmp.Compare(a.Price, b.Price) }

// sellers answers q3, an interval join, and q8, a windowed join.
func sellers(job *flow.Job) error {
	person := flow.KeyBy[int64](job, "seller")
	q3, q8 := flow.NewOutput[LocalItem](job, "q3"), flow.NewOutput[NewSeller](job, "q8")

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
		if a.Category == 10 {
			local.AddRight(ctx, a.ID)
		}
		active.Add(ctx, activity{Sells: true})
		return nil
	})
	return nil
}

// auctions answers q9, and gives each auction's part of q5 and q7.
func auctions(job *flow.Job) error {
	auction := flow.KeyBy[int64](job, "auction")
	bidCounts, highBids := flow.NewOutput[HotItem](job, "bid_counts"), flow.NewOutput[HighBid](job, "high_bids")

	counts := operator.NewWindows[int64](job, "counts", operator.Sliding(windowSize, 2*time.Second), operator.Sum)
	counts.OnClose(func(ctx *flow.Context, w operator.Window, bids int64) error {
		bidCounts.Emit(ctx, HotItem{w.End.UnixMilli(), auction.Get(ctx), bids})
		return nil
	})
	highest := operator.NewWindows(job, "highest", operator.Tumbling(windowSize), operator.Best(1, byPrice))
	highest.OnClose(func(ctx *flow.Context, w operator.Window, best []HighBid) error {
		for _, bid := range best {
			bid.End = w.End.UnixMilli()
			highBids.Emit(ctx, bid)
		}
		return nil
	})
	lots, closing := winners(job)

	flow.NewInput[Auction](job, "auction").KeyBy("id").OnMessage(func(ctx *flow.Context, a Auction) error {
		if lots.AddLeft(ctx, a) {
			closing.Set(ctx, time.UnixMilli(a.Expires))
		}
		return nil
	})
	flow.NewInput[Bid](job, "bid").OnMessage(func(ctx *flow.Context, b Bid) error {
		counts.Add(ctx, 1)
		highest.Add(ctx, []HighBid{{Auction: b.Auction, Bidder: b.Bidder, Price: b.Price}})
		lots.AddRight(ctx, b)
		return nil
	})
	return nil
}

// winners is q9. The join keeps an auction's best bid, and the alarm gives it.
func winners(job *flow.Job) (*operator.Join[Auction, Bid], *operator.Alarm) {
	q9, best := flow.NewOutput[Sale](job, "q9"), flow.NewState[offer](job, "best")
	lots := operator.NewJoin[Auction, Bid](job, "lots", 0, longestAuction)
	lots.OnPair(func(ctx *flow.Context, a Auction, b Bid) error {
		held, _ := best.Get(ctx)
		order := cmp.Or(cmp.Compare(b.Price, held.Bid.Price), cmp.Compare(held.Bid.Time, b.Time), cmp.Compare(held.Bid.ID, b.ID))
		if order > 0 && b.Time <= a.Expires {
			*best.Mutate(ctx) = offer{a.Seller, b}
		}
		return nil
	})
	return lots, operator.NewAlarm(job, "closing").OnFire(func(ctx *flow.Context) error {
		if won, ok := best.Get(ctx); ok {
			q9.Emit(ctx, Sale{won.Bid.Auction, won.Seller, won.Bid.Bidder, won.Bid.Price})
			best.Clear(ctx)
		}
		return nil
	})
}

// sessions answers q11.
func sessions(job *flow.Job) error {
	bidder, q11 := flow.KeyBy[int64](job, "bidder"), flow.NewOutput[Session](job, "q11")
	visits := operator.NewWindows[int64](job, "visits", operator.Sessions(10*time.Second), operator.Sum)
	visits.OnClose(func(ctx *flow.Context, w operator.Window, bids int64) error {
		q11.Emit(ctx, Session{bidder.Get(ctx), w.Start.UnixMilli(), w.End.UnixMilli(), bids})
		return nil
	})
	flow.NewInput[Bid](job, "bid").OnMessage(func(ctx *flow.Context, _ Bid) error {
		visits.Add(ctx, 1)
		return nil
	})
	return nil
}

// largeBids answers q100.
func largeBids(job *flow.Job) error {
	flow.KeyBy[int64](job, "id")
	seen, q100 := operator.NewDedupe(job, "seen", time.Minute), flow.NewOutput[LargeBid](job, "q100")
	flow.NewInput[Bid](job, "bid").OnMessage(func(ctx *flow.Context, b Bid) error {
		if b.Price >= 10_000_000 && seen.First(ctx) {
			q100.Emit(ctx, LargeBid{b.ID, b.Auction, b.Bidder, b.Price})
		}
		return nil
	})
	return nil
}
