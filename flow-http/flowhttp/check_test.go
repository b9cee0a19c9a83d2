package flowhttp_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
)

func TestCheckOfALaunch(t *testing.T) {
	check := flowhttp.Module().(driver.Module).Check
	credentials := func(text string) string { return "{https_client_config={credentials={" + text + "}}}" }
	for _, c := range []struct{ config, pool, want string }{
		{"{}", "8", "<nil> {map[] map[]}"},
		{"{}", "many", "must be a number of connections"},
		{"{http_client_config={max_idle_connections=-1}}", "", "max_idle_connections must not be negative"},
		{credentials("ca={value=text}"), "", "ca: holds no PEM certificate"},
		{credentials("ca={environment_variable=TEXT}"), "", "ca: holds no PEM certificate"},
		{credentials("ca={}"), "", "needs exactly one of"},
		{credentials("cert_chain={file_name=c};private_key={value=k}"), "", "accepts only file_name"},
		{credentials(`cert_chain={file_name=c};private_key={file_name="-----BEGIN"}`), "", "must be the name of a file"},
		{credentials("ca={file_name=absent}"), "", "<nil> {map[https_client_config.credentials.ca.file_name:absent] map[]}"},
		{credentials("ca={environment_variable=CA}"), "", "<nil> {map[] map[https_client_config.credentials.ca.environment_variable:CA]}"},
	} {
		verdict := check(driver.Launch{Config: []byte(c.config), Env: map[string]string{driver.PoolVariable: c.pool, "TEXT": "text"}})
		if got := fmt.Sprint(errors.Join(verdict.ConfigErr, verdict.EnvErr), verdict.Needs); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.config, got, c.want)
		}
	}
}
