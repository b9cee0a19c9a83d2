module github.com/flowgo/flowgo/flow-http

go 1.26.0

require (
	github.com/cenkalti/backoff/v7 v7.0.3
	github.com/maypok86/otter/v2 v2.4.0
	github.com/flowgo/flowgo/flow-core v0.0.0-20270104101031-747f1bc40c4a
	github.com/sony/gobreaker/v2 v2.4.0
	go.uber.org/goleak v1.3.0
	golang.org/x/sync v0.25.0
	golang.org/x/time v0.16.0
)

replace github.com/flowgo/flowgo/flow-core => ../flow-core
