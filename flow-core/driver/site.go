package driver

import (
	"fmt"
	"path"
	"runtime"
)

// CallSite returns where the function that calls it was itself called, as "folder/file.go:line".
func CallSite() string {
	_, file, line, _ := runtime.Caller(2)
	return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(file)), path.Base(file), line)
}
