module github.com/flowgo/flowgo/flow-test

go 1.26.0

require github.com/flowgo/flowgo/flow-core v0.0.0-20270104101031-747f1bc40c4a

replace github.com/flowgo/flowgo/flow-core => ../flow-core

require github.com/flowgo/flowgo/proto v0.0.0-20270104101031-747f1bc40c4a

replace github.com/flowgo/flowgo/proto => ../proto

require (
	github.com/google/go-cmp v0.7.0
	github.com/flowgo/flowgo/flow-server v0.0.0-20270104101031-747f1bc40c4a
	go.uber.org/goleak v1.3.0
	google.golang.org/protobuf v1.36.12
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/dgryski/go-farm v0.0.0-20240924180020-3414d57e47da // indirect
	github.com/google/renameio/v2 v2.0.2 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/prometheus/client_golang v1.25.0 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.42.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260817212433-ac3dfec99bb1 // indirect
	google.golang.org/grpc v1.85.0 // indirect
)

replace github.com/flowgo/flowgo/flow-server => ../flow-server
