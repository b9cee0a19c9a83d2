module github.com/flowgo/flowgo/tools

go 1.26.0

require github.com/flowgo/flowgo/flow-core v0.0.0-20270104101031-747f1bc40c4a

replace github.com/flowgo/flowgo/flow-core => ../flow-core

require github.com/google/renameio/v2 v2.0.2 // indirect

replace github.com/flowgo/flowgo/proto => ../proto

require github.com/flowgo/flowgo/flow-server v0.0.0-20270104101031-747f1bc40c4a

replace github.com/flowgo/flowgo/flow-server => ../flow-server

require (
	github.com/go-json-experiment/json v1.27.2
	github.com/flowgo/flowgo/proto v0.0.0-20270104101031-747f1bc40c4a
	github.com/spf13/cobra v1.10.2
	golang.org/x/mod v0.43.0
	golang.org/x/sync v0.25.0
	golang.org/x/term v0.48.0
	golang.org/x/text v0.44.0
	google.golang.org/protobuf v1.36.12
)

require (
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/dgryski/go-farm v0.0.0-20240924180020-3414d57e47da // indirect
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/nulab/autog v0.11.0
	github.com/prometheus/client_golang v1.25.0 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	github.com/spf13/pflag v1.0.9
	golang.org/x/net v0.60.0 // indirect
	golang.org/x/sys v0.51.0
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260817212433-ac3dfec99bb1 // indirect
	google.golang.org/grpc v1.85.0
)

replace github.com/flowgo/flowgo/flow-test => ../flow-test
