package repotest

import (
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
	codeBlock   = regexp.MustCompile("(?ms)^```(\\w*)[^\n]*\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestDocumentsMatchTheCode(t *testing.T) {
	for _, fault := range documentFaults(t, checkout(t)) {
		t.Error(fault)
	}
}

func TestDocumentFaultsAreFound(t *testing.T) {
	got := documentFaults(t, fstest.MapFS{
		"a/a.go":           {Data: []byte("package a\n\nfunc f() {\n\tone()\n\ttwo()\n\tthree()\n}\n")},
		"a/ignored.go":     {Data: []byte("//go:build ignore\n\npackage a\n\nvar ignored int\n")},
		"a/testdata/a.go":  {Data: []byte("package a\n\nvar data int\n")},
		"README.md":        {Data: []byte("[a](docs/good.md#the-go-way) [b](a/) [c](https://example.com) `f[T](x)`\n")},
		"docs/good.md":     {Data: []byte("## The `go` way\n- item\n  ```go\n  one()\n  two()\n  ```\n```sh\nf[T](x)\n```\n[up](../README.md)\n")},
		"docs/excerpts.md": {Data: []byte("```go\none()\nthree()\n```\n```go\nvar ignored int\n```\n```go\nvar data int\n```\n")},
		"docs/links.md":    {Data: []byte("[a](README.md) [b](#nowhere)\n")},
	})
	want := []string{
		"docs/excerpts.md:1: no compiled Go file has this block",
		"docs/excerpts.md:5: no compiled Go file has this block",
		"docs/excerpts.md:8: no compiled Go file has this block",
		"docs/links.md: the link to #nowhere leads nowhere",
		"docs/links.md: the link to README.md leads nowhere",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// documentFaults lists the Go blocks that are not excerpts of compiled code, and the relative links
// that do not resolve.
func documentFaults(t *testing.T, root fs.FS) (faults []string) {
	sources := files(t, root, ".go")
	maps.DeleteFunc(sources, func(_, text string) bool { return strings.HasPrefix(text, "//go:build ignore") })
	code := "\n" + indentation.ReplaceAllString(strings.Join(slices.Collect(maps.Values(sources)), "\x00\n"), "")

	prose := map[string]string{}
	for name, text := range files(t, root, ".md") {
		text = indentation.ReplaceAllString(text, "")
		prose[name] = codeBlock.ReplaceAllString(text, "")
		for _, at := range codeBlock.FindAllStringSubmatchIndex(text, -1) {
			language, block := text[at[2]:at[3]], text[at[4]:at[5]]
			if language == "go" && !strings.Contains(code, "\n"+block) {
				line := 1 + strings.Count(text[:at[0]], "\n")
				faults = append(faults, fmt.Sprintf("%s:%d: no compiled Go file has this block", name, line))
			}
		}
	}
	for name, text := range prose {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			if !resolves(root, prose, name, match[1]) {
				faults = append(faults, fmt.Sprintf("%s: the link to %s leads nowhere", name, match[1]))
			}
		}
	}
	slices.Sort(faults)
	return faults
}

func resolves(root fs.FS, prose map[string]string, from, address string) bool {
	target, err := url.Parse(address)
	if err != nil || target.IsAbs() {
		return err == nil
	}
	name := from
	if target.Path != "" {
		name = path.Join(path.Dir(from), target.Path)
	}
	if text, isDocument := prose[name]; isDocument && target.Fragment != "" {
		return slices.ContainsFunc(heading.FindAllStringSubmatch(text, -1), func(match []string) bool {
			return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == target.Fragment
		})
	}
	_, err = fs.Stat(root, name)
	return err == nil
}
