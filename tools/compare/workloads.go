package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// A workload is one computation, and the batches that it gets. Every computation reads orders from the stream "in"
// and writes to the stream "out". Its twin on the Python SDK is in companion.py.
type workload struct {
	name        string
	about       string
	code        flow.Component
	rows        int // in a batch
	commentSize int // in bytes
}

var (
	convertCode = flow.Transform("convert", convert)
	selectCode  = flow.Transform("select", selectDear)
	explodeCode = flow.Transform("explode", explode)
	totalCode   = flow.Transform("total", total)
	basketCode  = flow.Transform("basket", fillBasket)
)

func allCode() flow.Component {
	return flow.Bundle(convertCode, selectCode, explodeCode, totalCode, basketCode)
}

var workloads = []workload{
	{"convert", "1,000 orders, each changed and emitted", convertCode, 1000, 60},
	{"select", "1,000 orders, one in twenty emitted", selectCode, 1000, 60},
	{"explode", "1,000 orders, about ten outputs each", explodeCode, 1000, 60},
	{"total", "1,000 orders, a number as state", totalCode, 1000, 60},
	{"basket", "1,000 orders, a list and a map as state", basketCode, 1000, 60},
	{"few", "5 orders, a number as state", totalCode, 5, 60},
	{"wide", "100 orders of 50 KB, all emitted", convertCode, 100, 50_000},
}

type order struct {
	ID       int64   `yson:"id"`
	Customer string  `yson:"customer"`
	Item     string  `yson:"item"`
	Cents    int64   `yson:"cents"`
	Weight   float64 `yson:"weight"`
	Gift     bool    `yson:"gift"`
	Comment  string  `yson:"comment"`
}

const (
	customers = 1500
	items     = 40
	maxCents  = 10_000
)

func randomOrder(random *rand.Rand, commentSize int) order {
	var comment strings.Builder
	for comment.Len() < commentSize {
		fmt.Fprintf(&comment, "w%d ", random.IntN(10_000))
	}
	return order{
		ID:       random.Int64(),
		Customer: fmt.Sprintf("customer-%d", random.IntN(customers)),
		Item:     fmt.Sprintf("item-%d", random.IntN(items)),
		Cents:    1 + random.Int64N(maxCents),
		Weight:   random.Float64(),
		Gift:     random.IntN(2) == 0,
		Comment:  comment.String(),
	}
}

func convert(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	out := flow.NewOutput[order](job, "out")
	flow.NewInput[order](job, "in").OnMessage(func(ctx *flow.Context, in order) error {
		in.Cents = in.Cents * 108 / 100
		out.Emit(ctx, in)
		return nil
	})
	return nil
}

func selectDear(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	out := flow.NewOutput[order](job, "out")
	flow.NewInput[order](job, "in").OnMessage(func(ctx *flow.Context, in order) error {
		if in.Cents > 9500 {
			out.Emit(ctx, in)
		}
		return nil
	})
	return nil
}

type mention struct {
	Item string `yson:"item"`
	Word string `yson:"word"`
}

func explode(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	out := flow.NewOutput[mention](job, "out")
	flow.NewInput[order](job, "in").OnMessage(func(ctx *flow.Context, in order) error {
		for word := range strings.FieldsSeq(in.Comment) {
			out.Emit(ctx, mention{in.Item, word})
		}
		return nil
	})
	return nil
}

type bill struct {
	Customer string `yson:"customer"`
	Cents    int64  `yson:"cents"`
}

func total(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	spent := flow.NewState[int64](job, "spent")
	out := flow.NewOutput[bill](job, "out")
	flow.NewInput[order](job, "in").OnMessage(func(ctx *flow.Context, in order) error {
		cents := spent.Mutate(ctx)
		*cents += in.Cents
		out.Emit(ctx, bill{in.Customer, *cents})
		return nil
	})
	return nil
}

type basket struct {
	Lines  []line           `yson:"lines"`
	Counts map[string]int64 `yson:"counts"`
}

type line struct {
	Item  string `yson:"item"`
	Cents int64  `yson:"cents"`
}

const fullBasket = 8

func fillBasket(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	baskets := flow.NewState[basket](job, "basket")
	out := flow.NewOutput[bill](job, "out")
	flow.NewInput[order](job, "in").OnMessage(func(ctx *flow.Context, in order) error {
		b := baskets.Mutate(ctx)
		if b.Counts == nil {
			b.Counts = map[string]int64{}
		}
		b.Counts[in.Item]++
		b.Lines = append(b.Lines, line{in.Item, in.Cents})
		if len(b.Lines) < fullBasket {
			return nil
		}
		var cents int64
		for _, l := range b.Lines {
			cents += l.Cents
		}
		out.Emit(ctx, bill{in.Customer, cents})
		baskets.Clear(ctx)
		return nil
	})
	return nil
}
