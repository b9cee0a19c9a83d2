version: v2
plugins:
  - local: bin/protoc-gen-go
    out: .
    opt: module=github.com/flowgo/flowgo
