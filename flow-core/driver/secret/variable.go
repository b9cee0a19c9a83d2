package secret

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// LearnVariable adds the value of an environment variable that is known to hold a secret, whatever its name.
func (s *Set) LearnVariable(name string) { s.learnSecret(os.Getenv(name)) }

var usualVariableName = regexp.MustCompile(`^[A-Z]+(_[A-Z0-9]+)+$`)

// FromEnv returns the value of the variable that a resource's parameter names, or "" if it names none.
// The line break that a value gets from a file is dropped.
func FromEnv(parameter, variable string) (string, error) {
	if variable == "" {
		return "", nil
	}
	value := strings.TrimRight(os.Getenv(variable), "\r\n")
	if strings.TrimSpace(value) != "" {
		return value, nil
	}
	if !usualVariableName.MatchString(variable) {
		variable = "an environment variable" // It may be the secret itself, written there by mistake.
	}
	return "", fmt.Errorf("%s names %s, which is empty or not set; on a cluster, list it in vanilla.secret_env", parameter, variable)
}
