package flowhttp_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// pemFile is a file of the credentials that a test replaces.
type pemFile struct {
	t    *testing.T
	path string
}

func newPEMFile(t *testing.T, text string) pemFile {
	file := pemFile{t, filepath.Join(t.TempDir(), "file.pem")}
	file.write(text)
	return file
}

func (f pemFile) write(text string) {
	if err := os.WriteFile(f.path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f pemFile) as(key string) string { return fmt.Sprintf("%s={file_name=%q}", key, f.path) }

func TestRenewedCertificateIsPresented(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		ca := issue(t, "ca", nil, time.Hour)
		first, second := issue(t, "first", ca, time.Hour), issue(t, "second", ca, time.Hour)
		url := secureSite(t, ca, &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: version})
		roots, chain, key := newPEMFile(t, ca.certPEM), newPEMFile(t, first.certPEM), newPEMFile(t, first.keyPEM)
		clients, log, err := startLogged(t, withCredentials(roots.as("ca"), chain.as("cert_chain"), key.as("private_key")))
		if err != nil {
			t.Fatal(err)
		}
		wantBody(t, clients.HTTPS, url, "200 hello first")
		response, err := clients.HTTPS.Head(url)
		if err != nil || !response.TLS.DidResume {
			t.Fatalf("the session was not resumed: %v", err)
		}

		for _, unfinished := range []string{"", second.certPEM[:200], second.certPEM} {
			chain.write(unfinished)
			wantBody(t, clients.HTTPS, url, "200 hello first")
			wantBody(t, clients.HTTPS, url, "200 hello first")
		}
		if n := strings.Count(log.String(), "keeps its last good"); n != 3 {
			t.Errorf("three faults gave this log:\n%s", log)
		}

		roots.write("")
		key.write(second.keyPEM)
		wantBody(t, clients.HTTPS, url, "200 hello second")
		if err := os.Remove(key.path); err != nil {
			t.Fatal(err)
		}
		wantBody(t, clients.HTTPS, url, "200 hello second")
	}
}

func TestRenewedCAReplacesTheOldOne(t *testing.T) {
	first, second := issue(t, "first", nil, time.Hour), issue(t, "second", nil, time.Hour)
	firstURL, secondURL := secureSite(t, first, &tls.Config{}), secureSite(t, second, &tls.Config{})
	roots := newPEMFile(t, first.certPEM)
	client := start(t, withCredentials(roots.as("ca"))).HTTPS
	wantFailure(t, client, secondURL, "unknown authority")
	wantBody(t, client, firstURL, "200 hello")
	wantFailure(t, client, strings.Replace(firstURL, "127.0.0.1", "localhost", 1), "match localhost")

	roots.write(second.certPEM)
	wantFailure(t, client, firstURL, "unknown authority")
	wantBody(t, client, secondURL, "200 hello")
}
