// Package env reads the secrets of the ready-made resources from the environment.
package env

import (
	"fmt"
	"os"
	"strings"
)

// Secret returns the value of the variable that a parameter names, or "" if it names none. The line
// break that a value gets from a file is dropped.
func Secret(parameter, variable string) (string, error) {
	if variable == "" {
		return "", nil
	}
	value := strings.TrimRight(os.Getenv(variable), "\r\n")
	if value == "" {
		// The name is not quoted: it may be the secret itself, written there by mistake.
		return "", fmt.Errorf("%s names an environment variable that is empty or not set", parameter)
	}
	return value, nil
}
