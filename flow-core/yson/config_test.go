package yson_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

type settings struct {
	*Shared
	Period  time.Duration            `yson:"period"`
	Limits  map[string]time.Duration `yson:"limits"`
	Words   []string                 `yson:"words"`
	Retry   *inner                   `yson:"retry"`
	Enabled flag                     `yson:"enabled"`
	Level   slog.Level               `yson:"level"`
	Big     big.Int                  `yson:"big"`
	Table   richPath                 `yson:"table"`
	Extra   *yson.Node               `yson:"extra"`
	Any     any                      `yson:"any"`
}

func defaultSettings() settings {
	return settings{
		Shared: &Shared{B: 1, C: 2}, Period: time.Second, Limits: map[string]time.Duration{"old": 1},
		Words: []string{"a", "b"}, Retry: &inner{1, 2}, Big: *big.NewInt(1),
	}
}

func TestDecodeOverlaysDefaultsWithoutChangingThem(t *testing.T) {
	n := parse(t, `{C=3; period="1.5m"; limits={new=250}; words=[c]; retry={B=5}; enabled=true; level=warn; big="7";
		table=<append=1>"//t"; extra=<a=1>#; any=[1u]}`)
	defaults := defaultSettings()
	got := defaults
	equal(t, must(n.Decode(&got)), nil)
	equal(t, got, settings{
		Shared: &Shared{B: 1, C: 3}, Period: 90 * time.Second, Limits: map[string]time.Duration{"new": 250 * time.Millisecond},
		Words: []string{"c"}, Retry: &inner{1, 5}, Enabled: true, Level: slog.LevelWarn, Big: *big.NewInt(7),
		Table: richPath{true, "//t"}, Extra: n.Get("extra"), Any: []any{uint64(1)},
	})
	equal(t, defaults, defaultSettings())
}

func TestDecodeOfNilAndEntities(t *testing.T) {
	got, want := defaultSettings(), defaultSettings()
	must((*yson.Node)(nil).Decode(&got))
	must(parse(t, "#").Decode(&got))
	equal(t, got, want)

	must(parse(t, "{limits=#;words=#;retry=#}").Decode(&got))
	want.Limits, want.Words, want.Retry = nil, nil, nil
	equal(t, got, want)
}

func TestDecodeReportsEverything(t *testing.T) {
	got := defaultSettings()
	unknown, err := parse(t, "{period=#;\nlimits={a=\"1h30m\";b=\"99999w\"};\nwords=[a;2];retry={C=1};\ntable=<apend=1>x;level=1}").Decode(&got)
	var faults []string
	for _, fault := range err.(interface{ Unwrap() []error }).Unwrap() {
		misfit, _ := errors.AsType[*yson.DecodeError](fault)
		faults = append(faults, fmt.Sprint(misfit.Pos, " ", strings.Join(misfit.Path, "/")))
	}
	equal(t, faults, []string{"1:9 period", "2:11 limits/a", "2:21 limits/b", "3:10 words/1", "4:24 level"})
	failWith(t, err, "words/1: expected a string, found an int64")
	equal(t, fmt.Sprint(unknown), "[{[retry C] 3:20 [A B]} {[table @apend] 4:8 [@append]}]")
	equal(t, got.Period, time.Second)
}

func TestParseTimeTakesTheWorkersSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"2024-05-01":                      "2024-05-01T00:00:00Z",
		"20240501T1230":                   "2024-05-01T12:30:00Z",
		"2024-05-01t12:30:15z":            "2024-05-01T12:30:15Z",
		"2024-05-01 12:30+03":             "2024-05-01T12:30:00+03:00",
		"2024-05-01T12:30:15.25-0130":     "2024-05-01T12:30:15.25-01:30",
		"2024-05-01T12:30:15.000000001Z":  "2024-05-01T12:30:15.000000001Z",
		"2024-05-01 12:30:15.5 +0300":     "2024-05-01T12:30:15.5+03:00",
		"2024-05-01T123015-03:":           "2024-05-01T12:30:15-03:00",
		"2016-12-31T23:59:60Z":            "2017-01-01T00:00:00Z",
		"2024-05-01T12:30:15.12345678912": "2024-05-01T12:30:15.123456789Z",
		"2024-05-01T12:30 Z":              "",
		"2024-0501":                       "",
		"2024-05-01T12:3015":              "",
		"20240501T123015.5":               "",
		"2024-05-01T12:30:15,25Z":         "",
		"2024-05-01T1:30:15.25Z":          "",
		"2024-02-30":                      "",
		"2024-05-01T12":                   "",
		"2024 was a good year":            "",
	} {
		got, err := yson.ParseTime(text)
		if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
			t.Errorf("%s gives %v, %v; want %q", text, got, err, want)
		}
	}
}
