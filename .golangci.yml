# A small set that finds bugs or holds a rule of the project. Tests are linted too.
version: "2"

run:
  # The long tests must keep compiling although no ordinary run builds them.
  build-tags: [browser, interop, postgres, soak]

linters:
  # errcheck, govet, ineffassign, staticcheck and unused: dropped errors, misuse and dead code.
  default: standard
  enable:
    - errorlint # Users match our errors with errors.Is and errors.As, so causes must stay wrapped.
    - gochecknoinits # Nothing registers itself: main lists what a companion holds.
    - gocognit # A tangled function is split into named steps.
    - misspell # Doc comments and error texts are the manual.
    - nolintlint # An exception names its linter and says why.
    - revive # Only for the rules below.
    - unconvert # In codecs, a needless conversion hides the ones that lose bits.
  settings:
    gocognit:
      min-complexity: 15
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        # Every package and exported name has a doc comment.
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
  exclusions:
    presets:
      # Printing to a terminal, and closing or removing in a clean-up, have no one to report to.
      - std-error-handling
    rules:
      # A test reads as one story, with its checks along the way.
      - path: _test\.go
        linters: [gocognit]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
