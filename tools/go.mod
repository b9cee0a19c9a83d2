module github.com/flowgo/flowgo/tools

go 1.26.0

require github.com/flowgo/flowgo/flow-core v0.0.0-00010101000000-000000000000

replace github.com/flowgo/flowgo/flow-core => ../flow-core

require github.com/flowgo/flowgo/proto v0.0.0-00010101000000-000000000000

replace github.com/flowgo/flowgo/proto => ../proto

require github.com/flowgo/flowgo/flow-server v0.0.0-00010101000000-000000000000

replace github.com/flowgo/flowgo/flow-server => ../flow-server

require github.com/flowgo/flowgo/flow-test v0.0.0-00010101000000-000000000000

replace github.com/flowgo/flowgo/flow-test => ../flow-test
