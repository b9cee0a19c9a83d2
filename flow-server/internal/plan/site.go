package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// PositionOf turns a declaration's "file:line" into a position, which is zero for any other text.
func PositionOf(site string) yson.Position {
	colon := strings.LastIndexByte(site, ':')
	line, err := strconv.Atoi(site[colon+1:])
	if colon < 0 || err != nil {
		return yson.Position{}
	}
	return yson.Position{File: site[:colon], Line: line, Column: 1}
}

// SiteError is a fault of the component that is declared at Site.
type SiteError struct {
	Site string
	error
}

func siteErrorf(site, format string, args ...any) error {
	return &SiteError{site, fmt.Errorf(format, args...)}
}

func (e *SiteError) Unwrap() error { return e.error }
