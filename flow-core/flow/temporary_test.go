package flow_test

import (
	"context"
	sqldriver "database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
)

type sqlError string

func (e sqlError) Error() string    { return "SQLSTATE " + string(e) }
func (e sqlError) SQLState() string { return string(e) }

// MySQLError has the name and the fields of that driver's error.
type MySQLError struct {
	Number   uint16
	SQLState [5]byte
}

func (e *MySQLError) Error() string { return fmt.Sprint("Error ", e.Number) }

func mySQLError(number uint16, state string) error {
	return &MySQLError{number, [5]byte([]byte(state))}
}

type grpcError string

func (e grpcError) Error() string { return "rpc error: code = " + string(e) + " desc = no" }
func (e grpcError) GRPCStatus()   {}

func TestTemporaryKeepsTheError(t *testing.T) {
	marked := flow.Temporary(io.EOF)
	if !errors.Is(marked, io.EOF) || marked.Error() != "EOF" || flow.Temporary(nil) != nil {
		t.Errorf("got %v, and for nil %v", marked, flow.Temporary(nil))
	}
}

func TestIsTemporary(t *testing.T) {
	get := func(address string) error {
		response, err := http.Get(address)
		if err == nil {
			_ = response.Body.Close()
		}
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	hungUp := get(server.URL)
	server.Close()
	plain := errors.New("no such item")

	for _, err := range []error{
		flow.Temporary(plain), &url.Error{Op: "Get", Err: fmt.Errorf("limit: %w", flow.Temporary(plain))},
		errors.Join(plain, context.DeadlineExceeded), context.Canceled, os.ErrDeadlineExceeded,
		hungUp, get(server.URL), &net.DNSError{IsNotFound: true},
		sqldriver.ErrBadConn, sqlError("57P01"), sqlError("40001"), sqlError("08006"), sqlError("28P01"), sqlError("42703"),
		mySQLError(1213, "40001"), mySQLError(1205, "HY000"), mySQLError(1146, "42S02"),
		grpcError("Unavailable"),
	} {
		if !flow.IsTemporary(err) || !flow.IsTemporary(fmt.Errorf("scoring: %w", err)) {
			t.Errorf("%v is not temporary", err)
		}
	}
	for _, err := range []error{
		nil, plain, io.EOF, json.NewDecoder(strings.NewReader(`{"a":`)).Decode(new(any)), os.ErrNotExist,
		get("::"), get("gopher://127.0.0.1"), sqlError("23505"), &flow.PanicError{Value: "timeout"},
		grpcError("InvalidArgument"), errors.New(grpcError("Unavailable").Error()), (*net.OpError)(nil),
		mySQLError(1062, "23000"), mySQLError(1366, "HY000"), (*MySQLError)(nil),
	} {
		if flow.IsTemporary(err) {
			t.Errorf("%v is temporary", err)
		}
	}
}
