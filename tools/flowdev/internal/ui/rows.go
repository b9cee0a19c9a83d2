package ui

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// maxText bounds a row, a value or an error on the page.
const maxText = 16 << 10

// rowView is a message, a timer or a visit. Data is JSON inside a string, since a browser would round large integers.
type rowView struct {
	// Ref asks for the row's trail. It is empty if the row's batch is no longer kept.
	Ref       string `json:"ref"`
	Kind      string `json:"kind"`
	Stream    string `json:"stream"`
	ID        string `json:"id"`
	Data      string `json:"data"` // a message's row, or else the key
	EventTime int64  `json:"eventTime"`
	Trigger   int64  `json:"trigger"`
}

func cut(text string) string {
	if len(text) <= maxText {
		return text
	}
	return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:maxText], ""), len(text)-maxText)
}

func (p *Page) data(item *worker.Item) string {
	if item.Kind == worker.MessageItem {
		return p.show.Row(*item)
	}
	return p.show.Key(p.streams[item.Stream].Writer, item.Key)
}

func (p *Page) view(item *worker.Item) rowView {
	view := rowView{Kind: item.Kind.String(), Stream: item.Stream, ID: item.ID, Data: cut(p.data(item)), Trigger: unix(item.Trigger)}
	// A source's rows get their event times only as outputs.
	if !p.streams[item.Stream].IsSource {
		view.EventTime = unix(item.EventTime)
	}
	return view
}

func (p *Page) viewAt(at place) rowView {
	view := p.view(at.item())
	view.Ref = fmt.Sprintf("%d.%d", at.batch.number, at.index)
	return view
}

var errGone = errors.New("this row is no longer among the recent batches; pause the run to keep them, or follow the row with --trace")

// locate is the inverse of viewAt.
func (w window) locate(ref string) (place, error) {
	var number int64
	var index uint32
	if _, err := fmt.Sscanf(ref, "%d.%d", &number, &index); err != nil {
		return place{}, fmt.Errorf("%q names no row", ref)
	}
	at := slices.IndexFunc(w, func(b *batch) bool { return b.number == number })
	if at < 0 || int(index) >= len(w[at].items) {
		return place{}, errGone
	}
	return place{w[at], int(index)}, nil
}

// rowList is a stream's latest rows, newest first.
type rowList struct {
	Rows []rowView `json:"rows"`
	// IsPartial says that the run has had batches that were not searched.
	IsPartial bool `json:"isPartial"`
}

// latestRows lists the rows of a stream that contain a text.
func (p *Page) latestRows(r *http.Request) (rowList, error) {
	stream, text := r.FormValue("stream"), r.FormValue("containing")
	if _, known := p.streams[stream]; !known {
		return rowList{}, fmt.Errorf("the pipeline has no stream %q", stream)
	}
	return p.search(stream, func(item *worker.Item) bool {
		return item.Stream == stream && (text == "" || strings.Contains(p.data(item), text))
	}), nil
}

func (p *Page) search(stream string, matches func(*worker.Item) bool) rowList {
	p.mu.Lock()
	kept, tail := slices.Clone(p.recent.batches), slices.Clone(p.recent.tails[stream])
	p.mu.Unlock()

	list := rowList{IsPartial: len(kept) > 0 && kept[0].number > 1}
	for _, b := range slices.Backward(kept) {
		for i := len(b.items) - 1; i >= 0 && len(list.Rows) < tailRows; i-- {
			if at := (place{b, i}); matches(at.item()) && p.introduces(at) {
				list.Rows = append(list.Rows, p.viewAt(at))
			}
		}
	}
	for i := len(tail) - 1; i >= 0 && len(list.Rows) < tailRows; i-- {
		if matches(&tail[i]) {
			list.Rows = append(list.Rows, p.view(&tail[i]))
		}
	}
	return list
}
