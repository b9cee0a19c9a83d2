package ui

import (
	"net/http"
	"slices"

	"github.com/flowgo/flowgo/flow-server/worker"
)

const (
	// A trail shows at most maxBranches rows for each hop, and follows at most maxFollowed rows each way.
	// The user goes on from any of them with a click.
	maxBranches = 8
	maxFollowed = 40
)

// trail is where a row came from, and what it led to.
type trail struct {
	Before branch `json:"before"`
	After  branch `json:"after"`
}

// branch is a row with the hops that lead on from it, in one direction. End says why there are none.
type branch struct {
	Row   rowView  `json:"row"`
	Hops  []hop    `json:"hops"`
	Sinks []string `json:"sinks"`
	End   trailEnd `json:"end"`
}

type trailEnd string

const (
	fromOutside trailEnd = "outside" // a source or a key visitor gave the row
	forgotten   trailEnd = "forgotten"
	waiting     trailEnd = "waiting" // no batch has had it yet
	unread      trailEnd = "unread"  // its stream has no reader
	hidden      trailEnd = "hidden"
	notFollowed trailEnd = "more"
)

// hop is what one computation did with a row, or made it from.
type hop struct {
	Computation string      `json:"computation"`
	Key         *keyView    `json:"key,omitempty"`
	Late        bool        `json:"late"`
	Skipped     bool        `json:"skipped"`
	Failed      bool        `json:"failed"`
	Lookups     []valueView `json:"lookups"`
	// Changes are those that the whole batch made to the key.
	Changes []valueView `json:"changes"`
	// Parents is the most inputs that one of the outputs names as its parents.
	Parents  int      `json:"parents"`
	Branches []branch `json:"branches"`
	More     int      `json:"more"`
	// ThroughState has rows that only the key's state links to this one, so they may have had no part in it.
	ThroughState []rowView `json:"throughState"`
}

// tracer follows a row in one direction.
type tracer struct {
	*Page
	kept     window
	followed int
}

func (p *Page) trail(r *http.Request) (trail, error) {
	kept := p.window()
	at, err := kept.locate(r.FormValue("row"))
	if err != nil {
		return trail{}, err
	}
	back, forth := &tracer{Page: p, kept: kept}, &tracer{Page: p, kept: kept}
	return trail{back.origin(at), forth.effects(at)}, nil
}

func (t *tracer) origin(at place) branch {
	b := branch{Row: t.viewAt(at)}
	t.followed++
	switch stream := t.streams[at.item().Stream]; {
	case stream.IsSource || stream.Writer == "" || stream.Kind == worker.VisitItem:
		b.End = fromOutside
	case t.followed > maxFollowed:
		b.End = notFollowed
	default:
		made, found := t.kept.findOutput(at, stream.Writer)
		if !found {
			b.End = forgotten
			break
		}
		b.Hops = []hop{t.madeFrom(made)}
	}
	return b
}

func (t *tracer) madeFrom(output place) hop {
	b, parents := output.batch, output.item().Parents
	h := hop{Computation: b.computation}
	if len(parents) > 0 && !slices.ContainsFunc(parents, func(i int) bool { return b.inputs[i].Key != b.inputs[parents[0]].Key }) {
		first := place{b, parents[0]}
		h = t.describeInput(first)
		h.ThroughState = t.viewAll(t.kept.earlierInState(first))
	}
	h.Parents, h.More = len(parents), max(0, len(parents)-maxBranches)
	for _, parent := range parents[:len(parents)-h.More] {
		h.Branches = append(h.Branches, t.origin(place{b, parent}))
	}
	return h
}

func (t *tracer) effects(at place) branch {
	item := at.item()
	stream := t.streams[item.Stream]
	b := branch{Row: t.viewAt(at)}
	if item.Hidden {
		b.End = hidden
		return b
	}
	b.Sinks = stream.Sinks
	readers := stream.Readers
	if stream.IsSource || stream.Kind != worker.MessageItem {
		readers = []string{stream.Writer}
	}
	t.followed++
	switch {
	case len(readers) == 0:
		b.End = unread
	case t.followed > maxFollowed:
		b.End = notFollowed
	default:
		b.Hops, b.End = t.readBy(readers, at)
	}
	return b
}

func (t *tracer) readBy(readers []string, at place) (hops []hop, end trailEnd) {
	for _, reader := range readers {
		if input, found := t.kept.findInput(at, reader); found {
			hops = append(hops, t.ledTo(input))
		} else {
			end = waiting
		}
	}
	return hops, end
}

func (t *tracer) ledTo(input place) hop {
	b, h := input.batch, t.describeInput(input)
	for i := range b.outputs {
		parents := b.outputs[i].Parents
		if !slices.Contains(parents, input.index) {
			continue
		}
		h.Parents = max(h.Parents, len(parents))
		if len(h.Branches) == maxBranches {
			h.More++
			continue
		}
		h.Branches = append(h.Branches, t.effects(place{b, len(b.inputs) + i}))
	}
	h.ThroughState = t.viewAll(t.kept.laterFromState(input))
	return h
}

func (t *tracer) describeInput(at place) hop {
	b, item := at.batch, at.item()
	h := hop{Computation: b.computation, Late: item.Late, Skipped: len(b.skipped) > 0, Failed: b.err != nil}
	if item.Key != "" && len(t.nodes[b.computation].Sources) == 0 {
		h.Key = new(t.viewKey(b.computation, item.Key))
	}
	for _, found := range item.Lookups {
		key := cut(t.show.TableKey(found.Table, found.Key))
		h.Lookups = append(h.Lookups, valueView{Table: found.Table.Name, Key: key, Value: t.value(found.Table, found.Value)})
	}
	for _, c := range b.changesOf(item.Key) {
		h.Changes = append(h.Changes, valueView{Table: c.Table.Name, Before: t.value(c.Table, c.Before), Value: t.value(c.Table, c.After)})
	}
	return h
}

func (p *Page) viewAll(places []place) (views []rowView) {
	for _, at := range places {
		views = append(views, p.viewAt(at))
	}
	return views
}
