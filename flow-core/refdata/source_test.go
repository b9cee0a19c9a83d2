package refdata_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flowgo/flowgo/flow-core/refdata"
)

func asString(text []byte) (string, error) { return string(text), nil }

var plain = refdata.Class("Plain", asString)

func at(file, more string) string { return fmt.Sprintf("{file = %q; %s}", file, more) }

func TestAnUnchangedFileIsNotParsedAgain(t *testing.T) {
	var parses atomic.Int64
	class := refdata.Class("Plain", func(text []byte) (string, error) {
		parses.Add(1)
		return string(text), nil
	})
	file := newFile(t, "one")
	h, err := load[string](t, class, at(file, ""), "{}", nil)
	must(t, err)
	h.refresh()
	equal(t, parses.Load(), 1)
	equal(t, h.metric("refdata.refreshes unchanged"), 1)

	save(t, file, "two") // with the same size and time
	h.refresh()
	equal(t, h.get(), "two")
}

func TestABrokenFileLeavesTheLastGoodData(t *testing.T) {
	file := newFile(t, `{"max_cents": 5}`)
	synctest.Test(t, func(t *testing.T) {
		h, err := load[Rules](t, Screen, at(file, "max_size = 40"), "{}", nil)
		must(t, err)
		for text, want := range map[string]string{
			"":                        "it is empty",
			"\uFEFF\r\n":              "it is empty",
			`{"max_cents": 7`:         "the text ends before",
			"{\n\"max_cents\": 7,\n}": "line 3: invalid character",
			"{\n\"max_cents\": 1.5}":  "line 2: json: cannot unmarshal number 1.5",
			`{"max_cent": 7}`:         `unknown field "max_cent"`,
			"{}\n{}":                  "line 2: more follows",
			"null":                    "only a null",
			`{"max_cents": 0}`:        "not valid: max_cents must be positive",
			"{}\n\xe9":                "line 2 is not UTF-8",
			"{\x00}\x00":              "line 1 is not UTF-8",
			"\xff\xfe{":               "middle of a character",
			strings.Repeat(" ", 41):   "larger than the max_size of 40 bytes",
		} {
			save(t, file, text)
			h.refresh()
			failsWith(t, h.health().Problem, want)
			equal(t, h.get().MaxCents, 5)
		}
		must(t, os.Remove(file))
		h.refresh()
		failsWith(t, h.health().Problem, "no such file")
		equal(t, h.get().MaxCents, 5)
	})
}

func TestAFileIsNotReadWhileItGrows(t *testing.T) {
	name := newFile(t, "old")
	synctest.Test(t, func(t *testing.T) {
		h, err := load[string](t, plain, at(name, ""), `{period = "100ms"}`, nil)
		must(t, err)
		pass(50 * time.Millisecond)
		file, err := os.Create(name)
		must(t, err)
		defer file.Close()
		for range 10 {
			_, err := file.WriteString("x")
			must(t, err)
			must(t, os.Chtimes(name, time.Time{}, time.Now()))
			pass(401 * time.Millisecond)
			equal(t, h.get(), "old")
		}
		pass(time.Second)
		equal(t, h.get(), "xxxxxxxxxx")
	})
}

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	for _, saved := range []string{
		"é\nb", "\uFEFFé\r\nb", "é\rb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b",
	} {
		file := newFile(t, saved)
		text, err := load[string](t, plain, at(file, ""), "{}", nil)
		must(t, err)
		equal(t, text.get(), "é\nb")
		binary, err := load[string](t, refdata.BinaryClass("Binary", asString), at(file, ""), "{}", nil)
		must(t, err)
		equal(t, binary.get(), saved)
	}
}

func TestTheFirstLoadNeedsGoodData(t *testing.T) {
	_, err := load[string](t, plain, at("absent.json", ""), "{}", nil)
	failsWith(t, err, "the path starts at ")
	_, err = load[string](t, plain, at(t.TempDir(), ""), "{}", nil)
	failsWith(t, err, "not a regular file")
	_, err = load[string](t, plain, at(newFile(t, ""), "allow_empty = %true"), "{}", nil)
	must(t, err)
	_, err = load[string](t, plain, `{url = "http://127.0.0.1:1"; token_env = REFDATA_UNSET}`, "{}", nil)
	failsWith(t, err, "token_env names REFDATA_UNSET, which is empty")
}

func TestJSONLosesNothingInSilence(t *testing.T) {
	type tariff struct {
		Rates  map[string]float64 `json:"rates"`
		Limits []*struct {
			Most  int
			Least *int
			Note  string
		} `json:"limits"`
		Own json.RawMessage `json:"own"`
	}
	_, err := refdata.JSON[tariff]([]byte(`{"rates": {"a\"": 1e3, "A": -2}, "limits": [null, {"least": null, "note": null}, {}], "own": [null, true]}`))
	must(t, err)
	for text, want := range map[string]string{
		"{\"rates\":\n{\"EUR\": null}}":     "line 2: null is no float64",
		`{"limits": [{"most": null}]}`:      "null is no int",
		`{"rates": {"a": 1, "\u0061": 2}}`:  `the key "a" is given twice`,
		`{"limits": [{"most":1,"MOST":2}]}`: `the key "Most" is given twice`,
	} {
		_, err := refdata.JSON[tariff]([]byte(text))
		failsWith(t, err, want)
	}
}

func TestYSON(t *testing.T) {
	type limits struct {
		Window time.Duration `yson:"window"`
	}
	got, err := refdata.YSON[limits]([]byte(`{window = "1m"}`))
	must(t, err)
	equal(t, got.Window, time.Minute)
	for text, want := range map[string]string{
		"{\nwindo = 1}":    `line 2: unknown key "windo"`,
		"{\nwindow = [1]}": "line 2: ",
		"#":                "only a null",
		"{window = ":       "end",
	} {
		_, err := refdata.YSON[limits]([]byte(text))
		failsWith(t, err, want)
	}
}

func TestURL(t *testing.T) {
	t.Setenv("REFDATA_TEST", "hunter2\n")
	var answer atomic.Value
	var bodies atomic.Int64
	serve := func(text string) {
		answer.Store(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"`+text+`"`)
			if r.Header.Get("If-None-Match") == "" || !strings.Contains(r.Header.Get("If-None-Match"), text) {
				bodies.Add(1)
			}
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
		}))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, r.Header.Get("Authorization"), "Bearer hunter2")
		answer.Load().(http.HandlerFunc)(w, r)
	}))
	t.Cleanup(server.Close)

	serve("one")
	h, err := load[string](t, plain, fmt.Sprintf(`{url = "%s/rules?key=k"; token_env = REFDATA_TEST; max_size = 9}`, server.URL), "{}", nil)
	must(t, err)
	h.refresh()
	equal(t, h.get(), "one")
	equal(t, bodies.Load(), 1)

	for want, fault := range map[string]http.HandlerFunc{
		"/rules answered 503": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusServiceUnavailable) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "8")
			_, _ = io.WriteString(w, "half")
		},
		"max_size": func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, "0123456789")
		},
	} {
		answer.Store(fault)
		h.refresh()
		failsWith(t, h.health().Problem, want)
		equal(t, h.get(), "one")
	}

	serve("two")
	h.refresh()
	equal(t, h.get(), "two")
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a": [1, {"b\\": null}], "c": "}"}`))
	f.Add([]byte(" 1e3"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var want any
		wantErr := json.Unmarshal(text, &want)
		got, err := refdata.JSON[any](text)
		switch {
		case err == nil && (wantErr != nil || !reflect.DeepEqual(got, want)):
			t.Errorf("got %v, want %v and %v", got, want, wantErr)
		case err != nil && wantErr == nil && want != nil:
			failsWith(t, err, "twice")
		}
	})
}

// BenchmarkRefresh times a refresh of a JSON file with a map of many entries.
func BenchmarkRefresh(b *testing.B) {
	type customers map[string]struct {
		Plan  string `json:"plan"`
		Limit int64  `json:"limit"`
	}
	for _, entries := range []int{100, 100_000} {
		var text strings.Builder
		for i := range entries {
			fmt.Fprintf(&text, `"customer-%d": {"plan": "gold", "limit": %[1]d},`, i)
		}
		whole := "{" + strings.TrimSuffix(text.String(), ",") + "}"
		file, class := newFile(b, whole), refdata.Class("Customers", refdata.JSON[customers])
		b.Run(fmt.Sprint("unchanged/", entries), func(b *testing.B) {
			h, err := load[customers](b, class, at(file, ""), "{}", nil)
			must(b, err)
			b.SetBytes(int64(len(whole)))
			for b.Loop() {
				h.refresh()
			}
		})
		b.Run(fmt.Sprint("changed/", entries), func(b *testing.B) {
			h, err := load[customers](b, class, at(file, ""), "{}", nil)
			must(b, err)
			b.SetBytes(int64(len(whole)))
			for i := 1; b.Loop(); i++ {
				b.StopTimer()
				save(b, file, whole+strings.Repeat(" ", i%2))
				b.StartTimer()
				h.refresh()
			}
		})
	}
}
