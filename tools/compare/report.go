package main

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// report prints a table, a line as each workload ends.
type report struct {
	out    io.Writer
	others []string             // the subjects besides flowgo
	ratios map[string][]float64 // for each of them and each workload, how many times flowgo's CPU it used
}

func newReport(out io.Writer, others []string) *report {
	r := &report{out: out, others: others, ratios: map[string][]float64{}}
	r.print("workload", "a batch holds", flowgo, func(name string) string { return name })
	return r
}

func (r *report) add(w workload, cpu result) {
	r.print(w.name, w.about, fmt.Sprintf("%d µs", cpu[flowgo].Microseconds()), func(name string) string {
		ratio := float64(cpu[name]) / float64(cpu[flowgo])
		r.ratios[name] = append(r.ratios[name], ratio)
		return times(ratio)
	})
}

func (r *report) finish() {
	r.print("", "geometric mean", "", func(name string) string { return times(geometricMean(r.ratios[name])) })
	fmt.Fprintln(r.out, "\nflowgo is the CPU of its process for one batch. The others are multiples of that.")
	fmt.Fprintln(r.out, "The stock server only parses and serializes, and does no work on rows.")
	if !slices.Contains(r.others, python) {
		fmt.Fprintln(r.out, "The official Python SDK did not run. Install it with: make bin/.venv/installed")
	}
}

// print writes a line, which ends with a cell for each of the other subjects.
func (r *report) print(name, about, cpu string, cell func(subject string) string) {
	fmt.Fprintf(r.out, "%-8s  %-40s  %9s", name, about, cpu)
	for _, other := range r.others {
		fmt.Fprintf(r.out, "  %7s", cell(other))
	}
	fmt.Fprintln(r.out)
}

func times(ratio float64) string { return fmt.Sprintf("%.1fx", ratio) }

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += math.Log(value)
	}
	return math.Exp(sum / float64(len(values)))
}
