// Package driver joins package flow to what stands behind it: the runtime that hosts computations
// and resources, and the optional modules that plug into that runtime. It is for runtimes and
// modules; business code does not import it.
//
// Data flows one way. A program's components fill a [Registry]. For each job, the runtime calls a
// computation's [Setup], which fills [Declarations]. The runtime checks those against the spec, and
// gives each a handle. From then on, package flow reaches the runtime only through these handles and
// the [Scope] of the running [Call].
//
// # Versions
//
// A newer flow-core must build and run with an older runtime or module. Therefore:
//
//   - The interfaces are frozen. A new ability is a new interface, which package flow asks for with
//     a type assertion, as package database/sql does.
//   - Structs grow, and a zero field means what its absence meant. A runtime refuses, by name, any
//     field of a Registry or of Declarations that is set and that it does not know, unless the field
//     has the tag `driver:"hint"`.
package driver
