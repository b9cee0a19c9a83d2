package monitor

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

// These handlers stand in for net/http/pprof, whose import would publish profiles on any server of
// the user's that has the default mux, and which gives away the command line.

const (
	defaultRecording = 30 * time.Second
	maxRecording     = 5 * time.Minute
)

func serveProfileIndex(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, `<!DOCTYPE html><html lang="en"><title>Profiles</title><h1>Profiles</h1><ul>`,
		`<li><a href="profile?seconds=10">profile</a>: 10 seconds of CPU, labelled by computation_id`,
		`<li><a href="trace?seconds=1">trace</a>: 1 second of execution trace`)
	for _, profile := range pprof.Profiles() {
		name := url.QueryEscape(profile.Name())
		fmt.Fprintf(w, `<li><a href="%s">%[1]s</a> (<a href="%[1]s?debug=1">as text</a>)`, name)
	}
	fmt.Fprint(w, "</ul></html>")
}

func serveProfile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/octet-stream")
	name := r.PathValue("profile")
	switch name {
	case "profile":
		record(w, r, pprof.StartCPUProfile, pprof.StopCPUProfile)
		return
	case "trace":
		record(w, r, trace.Start, trace.Stop)
		return
	}
	profile := pprof.Lookup(name)
	if profile == nil {
		http.Error(w, "no such profile; try profile, heap, allocs, goroutine or trace", http.StatusNotFound)
		return
	}
	if r.FormValue("seconds") != "" {
		http.Error(w, "this profile is a snapshot; take two and compare them with pprof -diff_base", http.StatusBadRequest)
		return
	}
	if r.FormValue("gc") == "1" {
		runtime.GC()
	}
	debug, _ := strconv.Atoi(r.FormValue("debug"))
	if debug != 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	_ = profile.WriteTo(w, debug) // It fails only when the reader has left.
}

func record(w http.ResponseWriter, r *http.Request, start func(io.Writer) error, stop func()) {
	duration, err := recordingTime(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := start(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer stop()
	select {
	case <-time.After(duration):
	case <-r.Context().Done():
	}
}

// recordingTime reads Go's seconds=10 or the worker's d=10s.
func recordingTime(query url.Values) (time.Duration, error) {
	text := query.Get("d")
	if query.Has("seconds") {
		text = query.Get("seconds")
	}
	if text == "" {
		return defaultRecording, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 || duration > maxRecording {
		return 0, fmt.Errorf("give a time above zero and up to %v, as seconds=10 or d=10s", maxRecording)
	}
	return duration, nil
}
