package moderate

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed lists
var lists embed.FS

// Library is a singleton of the application: the banned words of every language. Flow knows
// nothing of it.
type Library struct{ lists fs.FS }

// NewLibrary returns the lists that are built into the program.
func NewLibrary() *Library { return &Library{lists} }

// Words returns the banned words of a language, in lower case.
func (l *Library) Words(language string) ([]string, error) {
	text, err := fs.ReadFile(l.lists, "lists/"+language+".txt")
	return strings.Fields(strings.ToLower(string(text))), err
}
