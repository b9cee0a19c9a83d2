package flowhttp

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

type credentials struct {
	CA                 *pemSource   `yson:"ca"`
	CertChain          *pemSource   `yson:"cert_chain"`
	PrivateKey         *pemSource   `yson:"private_key"`
	InsecureSkipVerify bool         `yson:"insecure_skip_verify"`
	Commands           []sslCommand `yson:"ssl_configuration_commands"`
}

type sslCommand struct {
	Name  string `yson:"name"`
	Value string `yson:"value"`
}

// baseConfig returns all of the TLS config but the certificates. An error starts with the key at fault.
func (c credentials) baseConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: c.InsecureSkipVerify}
	if err := applyCommands(config, c.Commands); err != nil {
		return nil, fmt.Errorf("ssl_configuration_commands: %w", err)
	}
	switch {
	case c.CertChain == nil && c.PrivateKey != nil:
		return nil, errors.New("cert_chain: missing, though private_key is set")
	case c.CertChain != nil && c.PrivateKey == nil:
		return nil, errors.New("private_key: missing, though cert_chain is set")
	case c.PrivateKey != nil && c.PrivateKey.FileName == nil:
		return nil, errors.New("private_key: the worker accepts only file_name here")
	}
	return config, nil
}

func parseRoots(text []byte) (*x509.CertPool, error) {
	roots, err := parseCertificates(text)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	for _, root := range roots {
		pool.AddCert(root)
	}
	return pool, nil
}

// parseIdentity returns the client's certificate with its key. An error starts with the key at fault.
func parseIdentity(chainText, keyText []byte) (*tls.Certificate, error) {
	chain, err := parseCertificates(chainText)
	if err != nil {
		return nil, fmt.Errorf("cert_chain: %w", err)
	}
	if bytes.Contains(keyText, []byte("ENCRYPTED PRIVATE KEY")) || bytes.Contains(keyText, []byte("4,ENCRYPTED")) {
		return nil, errors.New("private_key: encrypted, and there is no setting for a passphrase")
	}
	identity, err := tls.X509KeyPair(chainText, keyText)
	if err != nil {
		return nil, fmt.Errorf("private_key: %w", err)
	}
	identity.Leaf = chain[0]
	return &identity, nil
}

var protocolVersions = map[string]uint16{
	"None":    0,
	"TLSv1":   tls.VersionTLS10,
	"TLSv1.1": tls.VersionTLS11,
	"TLSv1.2": tls.VersionTLS12,
	"TLSv1.3": tls.VersionTLS13,
}

// applyCommands refuses a command that it cannot follow, since most of them tighten security.
func applyCommands(config *tls.Config, commands []sslCommand) error {
	for _, command := range commands {
		version, known := protocolVersions[command.Value]
		switch strings.ToLower(command.Name) {
		case "minprotocol":
			config.MinVersion = version
		case "maxprotocol":
			config.MaxVersion = version
		default:
			return fmt.Errorf("%.40q has no counterpart in Go; only MinProtocol and MaxProtocol do", command.Name)
		}
		if !known {
			return fmt.Errorf("%s takes TLSv1, TLSv1.1, TLSv1.2, TLSv1.3 or None", command.Name)
		}
	}
	if lowest := cmp.Or(config.MinVersion, tls.VersionTLS12); config.MaxVersion != 0 && config.MaxVersion < lowest {
		return fmt.Errorf("MaxProtocol is below MinProtocol, which is %s", tls.VersionName(lowest))
	}
	return nil
}

type pemSource struct {
	FileName *string `yson:"file_name"`
	Value    *string `yson:"value"`
	Variable *string `yson:"environment_variable"`
}

// read returns the PEM text. Its errors leave out the file's and the variable's name, because a
// key pasted into the wrong field would end up in the log.
func (s *pemSource) read() (text []byte, err error) {
	if err := s.checkChoice(); err != nil {
		return nil, err
	}
	switch {
	case s.FileName != nil:
		text, err = os.ReadFile(*s.FileName)
		if err != nil {
			return nil, fmt.Errorf("cannot read file_name: %w", errors.Unwrap(err))
		}
	case s.Value != nil:
		text = []byte(*s.Value)
	default:
		value, isSet := os.LookupEnv(*s.Variable)
		if !isSet {
			return nil, errors.New("environment_variable names a variable that is not set")
		}
		text = []byte(value)
	}
	return withoutMarks(text), nil
}

func (s *pemSource) checkChoice() error {
	given := slices.DeleteFunc([]*string{s.FileName, s.Value, s.Variable}, func(choice *string) bool { return choice == nil })
	if len(given) != 1 {
		return errors.New("needs exactly one of file_name, value and environment_variable")
	}
	return nil
}

// withoutMarks drops byte order marks. One at the start, or where files were joined, would hide the block after it.
func withoutMarks(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\uFEFF"), nil) }

// parseCertificates insists that every certificate in a text is whole. The standard library would
// skip a damaged one in silence.
func parseCertificates(text []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	switch begun := bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----")); {
	case begun == 0:
		return nil, errors.New("holds no PEM certificate")
	case begun != len(certificates):
		return nil, fmt.Errorf("only %d of %d certificates are valid PEM; look for indentation, lost line breaks or a cut end", len(certificates), begun)
	}
	return certificates, nil
}
