package flowhttp_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type identity struct {
	tls.Certificate
	certPEM, keyPEM string
}

// issue makes a certificate for loopback, self-signed if issuer is nil.
func issue(t *testing.T, name string, issuer *identity, lifetime time.Duration) *identity {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	if issuer == nil {
		issuer = &identity{Certificate: tls.Certificate{Leaf: template, PrivateKey: private}}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		t.Fatal(err)
	}
	return &identity{pair, string(certPEM), string(keyPEM)}
}

func secureSite(t *testing.T, ca *identity, config *tls.Config) string {
	s := newSite(t)
	config.Certificates = []tls.Certificate{issue(t, "server", ca, time.Hour).Certificate}
	s.TLS = config
	s.StartTLS()
	return s.URL
}

func inFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "blob.pem")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("{file_name=%q}", name)
}

func inline(text string) string { return fmt.Sprintf("{value=%q}", text) }

func withCredentials(keys ...string) string {
	return "{https_client_config={credentials={" + strings.Join(keys, ";") + "}}}"
}

func TestMutualTLSFromEachSource(t *testing.T) {
	ca, other := issue(t, "ca", nil, time.Hour), issue(t, "other", nil, time.Hour)
	middle := issue(t, "middle", ca, time.Hour)
	client := issue(t, "companion", middle, time.Hour)
	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	url := secureSite(t, ca, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: pool})

	variables := 0
	for name, source := range map[string]func(string) string{
		"value": inline,
		"file":  func(text string) string { return inFile(t, text) },
		"file from Windows": func(text string) string {
			return inFile(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
		},
		"file with comments and no last line break": func(text string) string {
			return inFile(t, "Bag Attributes\n\n"+strings.TrimSpace(text))
		},
		"variable": func(text string) string {
			variables++
			t.Setenv(fmt.Sprint("TEST_PEM_", variables), text)
			return fmt.Sprintf("{environment_variable=TEST_PEM_%d}", variables)
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := withCredentials("ca="+source(other.certPEM+ca.certPEM), "cert_chain="+source(client.certPEM+middle.certPEM), "private_key="+inFile(t, client.keyPEM))
			wantBody(t, start(t, config).HTTPS, url, "200 hello companion")
		})
	}
	wantFailure(t, start(t, withCredentials("ca="+inline(ca.certPEM))).HTTPS, url, "")
}

func TestServersAreVerified(t *testing.T) {
	url := secureSite(t, issue(t, "ca", nil, time.Hour), &tls.Config{})
	wantFailure(t, start(t, "{}").HTTPS, url, "certificate")
	wantFailure(t, start(t, withCredentials("ca="+inline(issue(t, "other", nil, time.Hour).certPEM))).HTTPS, url, "unknown authority")
	clients, log, err := tryStart(t, withCredentials("insecure_skip_verify=%true"))
	if err != nil || !strings.Contains(log, "does not verify") {
		t.Fatalf("got %v and the log %q", err, log)
	}
	wantBody(t, clients.HTTPS, url, "200 hello")
}

func command(name, value string) string {
	return fmt.Sprintf("ssl_configuration_commands=[{name=%q;value=%q}]", name, value)
}

func TestProtocolVersions(t *testing.T) {
	ca := issue(t, "ca", nil, time.Hour)
	older, newer := secureSite(t, ca, &tls.Config{MaxVersion: tls.VersionTLS12}), secureSite(t, ca, &tls.Config{MinVersion: tls.VersionTLS13})
	atLeast13 := start(t, withCredentials("ca="+inline(ca.certPEM), command("MinProtocol", "TLSv1.3"))).HTTPS
	wantBody(t, atLeast13, newer, "200 hello")
	wantFailure(t, atLeast13, older, "protocol version")
	atMost12 := start(t, withCredentials("ca="+inline(ca.certPEM), command("MaxProtocol", "TLSv1.2"))).HTTPS
	wantBody(t, atMost12, older, "200 hello")
	wantFailure(t, atMost12, newer, "protocol version")
}

func TestBadCredentialsAreRefused(t *testing.T) {
	good, other := issue(t, "good", nil, time.Hour), issue(t, "other", nil, time.Hour)
	chain, key := "cert_chain="+inline(good.certPEM), "private_key="+inFile(t, good.keyPEM)
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(secret)}))
	}
	for want, keys := range map[string][]string{
		"ca: needs exactly one":                      {"ca={}"},
		"credentials.ca: needs exactly one":          {"ca={value=hunter2;file_name=hunter2}"},
		"ca: holds no PEM certificate":               {"ca=" + inline(secret)},
		"ca: cannot read file_name: no such file":    {"ca={file_name=hunter2}"},
		"ca: environment_variable names":             {"ca={environment_variable=hunter2}"},
		"ca: certificate 2: x509":                    {"ca=" + inline(good.certPEM+block("CERTIFICATE"))},
		"ca: only 1 of 2 certificates":               {"ca=" + inline(good.certPEM+other.certPEM[:100])},
		"private_key: missing":                       {chain},
		"cert_chain: missing":                        {key},
		"cert_chain: holds no PEM certificate":       {"cert_chain=" + inline(good.keyPEM), key},
		"private_key: the worker accepts only":       {chain, "private_key=" + inline(secret)},
		"private_key: encrypted":                     {chain, "private_key=" + inFile(t, block("ENCRYPTED PRIVATE KEY"))},
		"private_key: tls: failed to find any PEM":   {chain, "private_key=" + inFile(t, secret)},
		"private_key: tls: private key does not":     {chain, "private_key=" + inFile(t, other.keyPEM)},
		`"CipherString" has no counterpart`:          {command("CipherString", secret)},
		"MinProtocol takes TLSv1":                    {command("MinProtocol", secret)},
		"MaxProtocol is below MinProtocol, which is": {command("MaxProtocol", "TLSv1.1")},
	} {
		wantRefusal(t, withCredentials(keys...), want)
	}
}

func TestExpiredCertificateIsLogged(t *testing.T) {
	old := issue(t, "old", nil, -time.Hour)
	_, log, err := tryStart(t, withCredentials("cert_chain="+inline(old.certPEM), "private_key="+inFile(t, old.keyPEM)))
	if err != nil || !strings.Contains(log, "has expired") {
		t.Errorf("got %v and the log %q", err, log)
	}
}
