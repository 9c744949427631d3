// Package weir holds the source of the SDKs, which weir init copies into a project. To run jobs from Go, see package host.
package weir

import "embed"

// SDKs has the Go and Rust SDKs that match this version of the host, under their paths in the repository.
//
//go:embed LICENSE abi/*.go sdk/*.go
//go:embed sdk/rust/Cargo.toml sdk/rust/src sdk/rust/derive/Cargo.toml sdk/rust/derive/src
var SDKs embed.FS
