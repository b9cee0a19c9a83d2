package monitor

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	keptErrors    = 20
	maxErrorRunes = 4096
)

// errorRecord is one failure, with how often it has repeated.
type errorRecord struct {
	Where   string    `json:"where"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last"`
}

// errorLog keeps the latest distinct errors, newest first. Repeats share a record, so that one
// batch which the worker retries for ever does not push the others out.
type errorLog struct {
	mu      sync.Mutex
	records []errorRecord
}

// RecordError adds err to the status page's latest errors. where names the job or the resource.
// The caller hides the secrets in err.
func (m *Metrics) RecordError(where string, err error) {
	message := fmt.Sprintf("%.*s", maxErrorRunes, err)
	record := errorRecord{where, message, 1, time.Now().UTC()}
	l := &m.errors
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.records, func(r errorRecord) bool { return r.Where == where && r.Message == record.Message }); i >= 0 {
		record.Count += l.records[i].Count
		l.records = slices.Delete(l.records, i, i+1)
	}
	l.records = slices.Insert(l.records[:min(len(l.records), keptErrors-1)], 0, record)
}

func (l *errorLog) latest() []errorRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]errorRecord{}, l.records...)
}
