package httpservice

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/service"
)

// maxHeadBytes is above what servers take. Far past their limit they hang up, which would look like an outage for ever.
const maxHeadBytes = 64 << 10

// checkRequest refuses what could never be sent. Its errors are the request's own fault.
func checkRequest(request service.Request) error {
	if request.Method != "" && !isHeaderName(request.Method) {
		return errors.New("the method is not a word")
	}
	size := len(request.Path) + sizeOf(request.Query) + sizeOf(request.Header)
	if size > maxHeadBytes {
		return fmt.Errorf("the URL and the headers have %d bytes, and the limit is %d", size, maxHeadBytes)
	}
	for name, values := range request.Header {
		if !isHeaderName(name) || slices.ContainsFunc(values, func(value string) bool { return !isHeaderValue(value) }) {
			return fmt.Errorf("the header %.60q has a character that a header cannot hold", name)
		}
	}
	return checkPath(request.Path)
}

func checkPath(escaped string) error {
	path, err := url.PathUnescape(escaped)
	if err != nil || strings.ContainsAny(escaped, "?#") || strings.Contains(escaped, "://") {
		return errors.New("the path must be escaped, without a host or a query")
	}
	// Some servers and proxies unescape a path before they resolve its dots, and some take \ for /.
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if segment == "." || segment == ".." {
			return fmt.Errorf("the path has the segment %q, which could lead to another path", segment)
		}
	}
	return nil
}

// sizeOf counts the bytes of a query or of headers.
func sizeOf(fields map[string][]string) (size int) {
	for name, values := range fields {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}

func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

func isHeaderValue(value string) bool {
	const del = 0x7f
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == del })
}
