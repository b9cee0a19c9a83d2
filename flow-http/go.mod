module github.com/flowgo/flowgo/flow-http

go 1.26.0

require (
	github.com/flowgo/flowgo/flow-core v0.0.0-20270102180550-40577d6b4a18
	go.uber.org/goleak v1.3.0
)

replace github.com/flowgo/flowgo/flow-core => ../flow-core
