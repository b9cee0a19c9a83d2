module github.com/flowgo/flowgo/flow-server

go 1.26.0

require github.com/flowgo/flowgo/flow-core v0.0.0-20270104101031-747f1bc40c4a

replace github.com/flowgo/flowgo/flow-core => ../flow-core

require (
	github.com/dgryski/go-farm v0.0.0-20240924180020-3414d57e47da
	github.com/google/renameio/v2 v2.0.2
	github.com/flowgo/flowgo/proto v0.0.0-20270104101031-747f1bc40c4a
	google.golang.org/grpc v1.85.0
)

require (
	golang.org/x/net v0.60.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260817212433-ac3dfec99bb1 // indirect
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/google/go-cmp v0.7.0
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/prometheus/client_golang v1.25.0
	github.com/prometheus/client_model v0.6.3
	github.com/prometheus/common v0.72.0
	github.com/prometheus/procfs v0.22.0 // indirect
	go.uber.org/goleak v1.3.0
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.42.0
	google.golang.org/protobuf v1.36.12
)

replace github.com/flowgo/flowgo/proto => ../proto
