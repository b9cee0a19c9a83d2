module github.com/flowgo/flowgo/flow-core

go 1.26.0
