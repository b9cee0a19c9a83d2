package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestStartUpRefusalIsOneLineWithoutSecrets(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	taken := takePort(t)
	config := func(keys string) []string { return workerEnv(`{password="%s";%s}`, secret, keys) }
	withRole := func(role string) []string { return append(config(fmt.Sprint("port=", taken)), roleVariable+"="+role) }
	for name, c := range map[string]struct {
		env  []string
		want string
	}{
		"no mode":             {config("port=1")[1:], "YT_FLOW_MODE"},
		"another mode":        {append(config("port=1"), "YT_FLOW_MODE=Controller\nx"), "YT_FLOW_MODE"},
		"no config":           {config("")[:1], "YT_FLOW_COMPANION_CONFIG is not set"},
		"blank config":        {workerEnv(" \n"), "YT_FLOW_COMPANION_CONFIG is not set"},
		"cut inside a secret": {workerEnv(`{port=1;password="%s`, secret), "YT_FLOW_COMPANION_CONFIG"},
		"secret out of place": {workerEnv(`{port=1;password=x %s}`, secret), "YT_FLOW_COMPANION_CONFIG"},
		"no map":              {workerEnv(`["%s"]`, secret), "not a map"},
		"no port":             {config(""), "port is 0"},
		"port out of range":   {config("port=65536"), "port is 65536"},
		"secret as the port":  {config("port=" + secret), "port"},
		"secret as the tags":  {config("port=1;monitoring={instance_tags=" + secret + ";enable=" + secret + "}"), "instance_tags"},
		"monitoring port":     {config("port=1;monitoring_port=-1"), "monitoring_port is -1"},
		"several processes":   {config("port=1;companion_process_count=2"), "companion_process_count is 2"},
		"taken port":          {withRole("companion"), fmt.Sprint("port ", taken)},
		"registered twice":    {withRole("registered twice"), "child_test.go"},
		"bundled option":      {withRole("bundled option"), "not inside a flow.Bundle"},
		"failing module":      {withRole("failing module"), "first; second"},
	} {
		t.Run(name, func(t *testing.T) {
			child := spawn(t, append(c.env, "YT_TOKEN="+secret))
			child.exits(t, 1)
			line := child.events.String() + child.log.String()
			if strings.Count(line, "\n") != 1 || !strings.Contains(line, c.want) || strings.Contains(line, secret) {
				t.Errorf("want one line with %q and no secret", c.want)
			}
		})
	}
}

func TestSignalDrainsAndThenUnloads(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		port := freePort(t)
		child, worker := serve(t, port, 0, nil)
		outcome := worker.hold(&child.events)
		child.signal(t, signal)
		eventually(t, "the port is closed", func() bool { return !listens(loopback(port)) })
		child.release.Close()
		if got := <-outcome; got != "STATUS_OK 1" {
			t.Errorf("after %v, the running batch gave: %s", signal, got)
		}
		if child.exits(t, 0); child.events.String() != "holding\nunload top\nunload base\n" {
			t.Errorf("after %v:\n%v", signal, &child.events)
		}
	}
}

func TestOptionsOfMainChooseTheLoggerAndTurnTuningOff(t *testing.T) {
	t.Parallel()
	child, worker := serve(t, freePort(t), 0, []string{roleVariable + "=with options"})
	worker.load(version{})
	worker.expect(batch("a", "b"), "STATUS_OK 2")
	worker.expect(batch("fail"), "told to fail")
	child.events.await(t, `"level":"ERROR"`)
	if log := child.log.String(); log != "" {
		t.Errorf("the default logger got: %s", log)
	}
}

func TestSecondSignalDoesNotWait(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	child, worker := serve(t, port, 0, nil)
	outcome := worker.hold(&child.events)
	child.signal(t, syscall.SIGTERM)
	eventually(t, "the port is closed", func() bool { return !listens(loopback(port)) })
	child.signal(t, syscall.SIGTERM)
	child.exits(t, -1)
	<-outcome
}

func TestCompanionUnloadsAndExitsWhenItsParentDies(t *testing.T) {
	t.Parallel()
	parent, worker := serve(t, freePort(t), 0, []string{roleVariable + "=worker"})
	worker.load(version{})
	parent.signal(t, syscall.SIGKILL)
	parent.exits(t, -1)
	if parent.events.String() != "unload top\nunload base\n" || !strings.Contains(parent.log.String(), "has died") {
		t.Errorf("the companion printed:\n%v", &parent.events)
	}
}

func TestRespawnedCompanionHealsInThreeSends(t *testing.T) {
	t.Parallel()
	port, request := freePort(t), batch("a", "b")
	bare := proto.CloneOf(request)
	bare.JobInfo = nil
	for range 2 {
		child, worker := serve(t, port, 0, nil)
		worker.expect(bare, "STATUS_JOB_NOT_FOUND")
		worker.expect(request, "STATUS_RESOURCE_NOT_INITIALIZED")
		worker.load(version{})
		worker.expect(bare, "STATUS_OK 2")
		child.signal(t, syscall.SIGKILL)
		child.exits(t, -1)
	}
}

func TestTakenMonitoringPortIsLoggedAndServedOnceFree(t *testing.T) {
	t.Parallel()
	taken := freePort(t)
	holder := must(net.Listen("tcp", loopback(taken)))
	defer holder.Close()
	child, worker := serve(t, freePort(t), taken, nil)
	worker.load(version{})
	worker.expect(batch("a"), "STATUS_OK 1")
	child.log.await(t, loopback(taken))
	holder.Close()
	eventually(t, "the companion has the port", func() bool { return listens(loopback(taken)) })
	child.signal(t, syscall.SIGTERM)
	child.exits(t, 0)
}

func TestOrphanFreesBothPortsBeforeItHasDrained(t *testing.T) {
	t.Parallel()
	port, monitoring := freePort(t), freePort(t)
	parent, worker := serve(t, port, monitoring, []string{roleVariable + "=worker"})
	outcome := worker.hold(&parent.events)
	parent.signal(t, syscall.SIGKILL)
	eventually(t, "the ports are free", func() bool { return !listens(loopback(port)) && !listens(loopback(monitoring)) })
	parent.release.Close()
	if got := <-outcome; got != "STATUS_OK 1" {
		t.Errorf("the running batch gave: %s", got)
	}
}

func TestSignalCancelsALoadWhileItsCallIsOpen(t *testing.T) {
	t.Parallel()
	child, worker := serve(t, freePort(t), 0, nil)
	answer := make(chan string, 1)
	go func() { answer <- worker.initStore("base", version{}, "wait=%true", "") }()
	child.events.await(t, "waiting")
	child.signal(t, syscall.SIGTERM)
	// Only a call that ends while the server drains gets an answer.
	if got := <-answer; !strings.Contains(got, "RESOURCE_STATUS_ERROR") || !strings.Contains(got, "context canceled") {
		t.Errorf("the init gave: %s", got)
	}
	child.exits(t, 0)
	child.events.await(t, "unload base")
}

func TestCapturingIsOffUnlessTheVariableIsSet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, value := range []string{"", dir} {
		child, worker := serve(t, freePort(t), 0, []string{"FLOWGO_CAPTURE_DIR=" + value})
		worker.load(version{})
		worker.expect(batch("panic"), "told to panic")
		child.log.await(t, "batch failed")
		if files := must(filepath.Glob(filepath.Join(dir, "*"))); len(files) != want || strings.Count(child.log.String(), "captured") != want {
			t.Errorf("with %q, the files are %q", value, files)
		}
	}
}

// frame gives a body the prefix of a gRPC message.
func frame(length uint32, body []byte) []byte {
	return append([]byte{0, byte(length >> 24), byte(length >> 16), byte(length >> 8), byte(length)}, body...)
}

// post makes a call with any bytes, and returns its gRPC status code and text.
func post(t *testing.T, port int, method string, body []byte) (code, text string) {
	t.Helper()
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Post("http://"+loopback(port)+"/"+pb.ServiceName+"/"+method, "application/grpc", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		t.Fatal(err)
	}
	field := func(name string) string { return response.Header.Get(name) + response.Trailer.Get(name) }
	return field("grpc-status"), must(url.PathUnescape(field("grpc-message")))
}

func TestMalformedRequestsToEveryMethodAreRefused(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	_, worker := serve(t, port, 0, nil)
	message := func(body ...byte) []byte { return frame(uint32(len(body)), body) }
	malformed := map[string][]byte{
		"no message":      nil,
		"half a prefix":   {0, 0},
		"half a message":  frame(100, []byte{8}),
		"compressed":      {1, 0, 0, 0, 0},
		"field 0":         message(0, 0),
		"wire type 7":     message(15),
		"endless varint":  message(bytes.Repeat([]byte{0xff}, 20)...),
		"cut field":       message(10, 5, 1),
		"absurd length":   message(protowire.AppendVarint([]byte{10}, 1<<62)...),
		"unclosed groups": message(bytes.Repeat([]byte{0x7b}, 100_000)...),
	}
	for method, needsFields := range map[string]bool{
		"CompanionInfo": false, "GetJfr": false, "ProcessBatch": false, // which lacks its job
		"PutJob": true, "RemoveJob": true, "ListJobs": true, "ResourceExecute": true, "NoSuchMethod": true,
	} {
		for name, body := range malformed {
			if code, text := post(t, port, method, body); code == "0" || code == "" {
				t.Errorf("%s with %s: status %q %s", method, name, code, text)
			}
		}
		if code, text := post(t, port, method, message()); (code != "0") != needsFields {
			t.Errorf("%s without fields: status %q %s", method, code, text)
		}
	}
	worker.load(version{})
	worker.expect(batch("a"), "STATUS_OK 1")
}
