package monitor

import (
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// vector is a user's metric whose labels get their values at run time. The lock of its userSeries guards it.
type vector struct {
	user   *userSeries
	owner  Owner
	metric driver.Metric
	// series are those that it has added, by their values.
	series map[string]*instrument
	// other takes the values that find no room. It is declared with the vector, so it always has room itself.
	other *instrument
}

// DeclareVector returns a user's vector, which is new unless the owner has declared it before. It
// refuses what [Metrics.Declare] would.
func (m *Metrics) DeclareVector(owner Owner, metric driver.Metric) (driver.Vector, error) {
	other, err := m.declare(owner, metric)
	if err != nil {
		return nil, err
	}
	m.user.mu.Lock()
	defer m.user.mu.Unlock()
	// Two declarations may list the same labels in different orders. They share series, but not a vector.
	for _, known := range other.vectors {
		if slices.Equal(known.metric.Labels, metric.Labels) {
			return known, nil
		}
	}
	metric.Bounds = other.bounds
	v := &vector{user: &m.user, owner: owner, metric: metric, series: map[string]*instrument{}, other: other}
	other.vectors = append(other.vectors, v)
	return v, nil
}

// Series implements [driver.Vector].
func (v *vector) Series(values []string) (driver.Instrument, bool) {
	safe := make([]string, len(values))
	for i, value := range values {
		safe[i] = shortLabelValue(value)
	}
	key := strings.Join(safe, "\x00")

	v.user.mu.Lock()
	defer v.user.mu.Unlock()
	series := v.series[key]
	if series == nil {
		series = v.add(key, safe)
	}
	if series == nil {
		v.other.shown = true
		return v.other, false
	}
	series.shown = true
	return series, slices.Equal(safe, values)
}

// add returns nil if there is no room. A vector takes at most half of the room that the others have
// left, so that a label which holds ids neither starves other metrics nor fails a later set-up.
func (v *vector) add(key string, values []string) *instrument {
	if len(v.series) >= maxUserSeries-len(v.user.series) {
		return nil
	}
	metric := v.metric
	metric.Labels = slices.Clone(metric.Labels)
	for i, value := range values {
		metric.Labels[i].Value = strings.Clone(value) // The value may be a small part of a large text.
	}
	series, err := v.user.declare(v.owner, metric)
	if err != nil {
		return nil // The same series was declared with other bounds.
	}
	v.series[strings.Clone(key)] = series
	return series
}

// shortLabelValue makes any text a value that checkMetric would accept.
func shortLabelValue(text string) string {
	text = labelValue(text[:min(len(text), 2*maxTextBytes)])
	if len(text) > maxTextBytes {
		return strings.ToValidUTF8(text[:maxTextBytes], "")
	}
	return text
}
