//go:build !wasm

package abi

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Parse reads a manifest, and checks all that a host relies on. Modules leave it out; see [Manifest.JSON].
func Parse(text []byte) (*Manifest, error) {
	if len(text) > maxManifestSize {
		return nil, fmt.Errorf("it is longer than %d bytes", maxManifestSize)
	}
	var head struct{ ABI int }
	if err := json.Unmarshal(text, &head); err != nil {
		return nil, err
	}
	if head.ABI != Version {
		return nil, fmt.Errorf("it is for ABI version %d, and this weir runs version %d; rebuild it with a matching SDK", head.ABI, Version)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	m := new(Manifest)
	if err := decoder.Decode(m); err != nil {
		return nil, err
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	return m, nil
}
