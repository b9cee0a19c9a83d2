package flowhttp

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// check applies the rules of start to a launch. It reads no file and no variable, since those are the workers'.
func check(launch driver.Launch) driver.Verdict {
	config, err := parseConfig(launch.Config, slog.New(slog.DiscardHandler))
	verdict := driver.Verdict{
		ConfigErr: err,
		EnvErr:    config.addDefaultPools(launch.Env[driver.PoolVariable]),
		Needs:     driver.LocalInputs{Files: map[string]string{}, Secrets: map[string]string{}},
	}
	const prefix = secureKey + ".credentials."
	credentials := config.Secure.Credentials
	if _, err := credentials.baseConfig(); err != nil {
		verdict.ConfigErr = errors.Join(verdict.ConfigErr, fmt.Errorf("%s%w", prefix, err))
		credentials.PrivateKey = nil // It may be what has been refused.
	}
	for key, source := range map[string]*pemSource{"ca": credentials.CA, "cert_chain": credentials.CertChain, "private_key": credentials.PrivateKey} {
		if err := source.check(prefix+key, launch.Env, verdict.Needs); err != nil {
			verdict.ConfigErr = errors.Join(verdict.ConfigErr, fmt.Errorf("%s%s: %w", prefix, key, err))
		}
	}
	return verdict
}

// check parses the certificates that the launch itself holds, and adds what it does not hold to the needs. The source may be nil.
func (s *pemSource) check(key string, env map[string]string, needs driver.LocalInputs) error {
	if s == nil {
		return nil
	}
	if err := s.checkChoice(); err != nil {
		return err
	}
	var text string
	switch {
	case s.FileName != nil && (*s.FileName == "" || strings.ContainsAny(*s.FileName, "\n\x00") || strings.Contains(*s.FileName, "-----")):
		return errors.New("file_name must be the name of a file") // A finding would quote it, and it may be the key itself.
	case s.FileName != nil:
		needs.Files[key+".file_name"] = *s.FileName
		return nil
	case s.Value != nil:
		text = *s.Value
	case env[*s.Variable] == "":
		needs.Secrets[key+".environment_variable"] = *s.Variable
		return nil
	default:
		text = env[*s.Variable]
	}
	_, err := parseCertificates(withoutMarks([]byte(text)))
	return err
}
