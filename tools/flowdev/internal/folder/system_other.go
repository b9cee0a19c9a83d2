//go:build !linux

package folder

import (
	"errors"
	"os"
)

func openUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(*os.File, string) error { return errors.ErrUnsupported }

func exchange(_, _ string) error { return errors.ErrUnsupported }
