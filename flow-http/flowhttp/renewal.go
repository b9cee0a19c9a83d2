package flowhttp

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// certificates keeps a TLS config in step with the files of the credentials. It reads them for each
// new connection, which costs far less than the handshake, and parses only what has changed.
type certificates struct {
	sources credentials
	logger  *slog.Logger

	mu     sync.Mutex
	config *tls.Config
	// ca, chain and key are the texts that config was made from.
	ca, chain, key []byte
	// failure is the last one that was logged, so that it is not logged for every connection.
	failure string
}

// loadCertificates reads the credentials for the first time. An error starts with the key at fault.
func loadCertificates(sources credentials, logger *slog.Logger) (*certificates, error) {
	if sources.InsecureSkipVerify {
		logger.Warn("the HTTPS client does not verify servers, because insecure_skip_verify is set")
	}
	config, err := sources.baseConfig()
	if err != nil {
		return nil, err
	}
	c := &certificates{sources: sources, logger: logger, config: config}
	c.forgetSessions()
	return c, c.refresh()
}

// tlsConfig returns the config for one connection. While the files cannot be used, as when only one
// of a pair has been replaced, it has the last ones that could.
func (c *certificates) tlsConfig() *tls.Config {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch err := c.refresh(); {
	case err == nil:
		c.failure = ""
	case err.Error() != c.failure:
		c.failure = err.Error()
		c.logger.Warn("the HTTPS client keeps its last good certificates, because the new ones cannot be used", "error", err)
	}
	return c.config.Clone()
}

// refresh tries both parts, so that a bad CA file does not hold back a renewed certificate.
func (c *certificates) refresh() error { return cmp.Or(c.refreshRoots(), c.refreshIdentity()) }

func (c *certificates) refreshRoots() error {
	if c.sources.CA == nil {
		return nil
	}
	text, err := c.sources.CA.read()
	if err != nil {
		return fmt.Errorf("ca: %w", err)
	}
	if c.ca != nil && bytes.Equal(text, c.ca) {
		return nil
	}
	roots, err := parseRoots(text)
	if err != nil {
		return fmt.Errorf("ca: %w", err)
	}
	c.ca, c.config.RootCAs = text, roots
	c.forgetSessions()
	return nil
}

func (c *certificates) refreshIdentity() error {
	if c.sources.CertChain == nil {
		return nil
	}
	chain, err := c.sources.CertChain.read()
	if err != nil {
		return fmt.Errorf("cert_chain: %w", err)
	}
	key, err := c.sources.PrivateKey.read()
	if err != nil {
		return fmt.Errorf("private_key: %w", err)
	}
	if c.chain != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return nil
	}
	identity, err := parseIdentity(chain, key)
	if err != nil {
		return err
	}
	if expiry := identity.Leaf.NotAfter; time.Now().After(expiry) {
		c.logger.Warn("the HTTPS client's certificate has expired", "not_after", expiry)
	} else if c.chain != nil {
		c.logger.Info("the HTTPS client's certificate is renewed", "not_after", expiry)
	}
	c.chain, c.key = chain, key
	// Like OpenSSL, present the certificate even to a server whose list of CAs does not name its issuer.
	c.config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil }
	c.forgetSessions()
	return nil
}

// forgetSessions starts a new cache, since a resumed session goes on with the certificates that it
// began with. Without a pool every request dials, and resuming makes that cheaper.
func (c *certificates) forgetSessions() {
	c.config.ClientSessionCache = tls.NewLRUClientSessionCache(0)
}
