package project

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir"
)

// The suffix .in keeps go, cargo and git from heeding a template.
//
//go:embed all:template
var templates embed.FS

const (
	sdkFolder = "weir-sdk"
	// SampleInput is the file of a new project that it can be run on.
	SampleInput = "input.txt"
)

// files are contents by relative path.
type files map[string][]byte

// add takes the wanted files under a folder, or all.
func (f files) add(from fs.FS, root string, wanted func(path string) bool) error {
	return fs.WalkDir(from, root, func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && (wanted == nil || wanted(path)) {
			f[strings.TrimSuffix(strings.TrimPrefix(path, root+"/"), ".in")], err = fs.ReadFile(from, path)
		}
		return err
	})
}

func (f files) write(dir string) error {
	for name, data := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func goSDK() (files, error) {
	f := files{"go.mod": []byte("module github.com/weirstream/weir\n\ngo 1.27.0\n")}
	return f, f.add(weir.SDKs, ".", func(path string) bool {
		return !strings.HasPrefix(path, "sdk/rust/") && !strings.HasSuffix(path, "_test.go")
	})
}

func rustSDK() (files, error) {
	licence, err := weir.SDKs.ReadFile("LICENSE")
	f := files{"LICENSE": licence}
	return f, errors.Join(err, f.add(weir.SDKs, "sdk/rust", nil))
}

// Create writes a word count in "go" or "rust", with a golden case, sample input and the SDK. It replaces no file.
func Create(dir, languageName string) error {
	language := map[string]*language{golang.name: golang, rust.name: rust}[strings.ToLower(languageName)]
	if language == nil {
		return fmt.Errorf("--lang: %q is not go or rust", languageName)
	}
	f := files{}
	sdk, err := language.sdk()
	if err := errors.Join(err, f.add(templates, "template/common", nil), f.add(templates, "template/"+language.name, nil)); err != nil {
		return err
	}
	if _, err := Open(dir); err == nil {
		return fmt.Errorf("%s has a project already; choose a new folder", dir)
	}
	for _, name := range append(slices.Sorted(maps.Keys(f)), sdkFolder) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			continue
		} else if name != ".gitignore" && name != SampleInput {
			return fmt.Errorf("%s is in the way; choose a new folder", filepath.Join(dir, name))
		}
		delete(f, name)
	}
	if err := f.write(dir); err != nil {
		return err
	}
	return sdk.write(filepath.Join(dir, sdkFolder))
}

// UpdateSDK replaces the project's copy of the SDK with the one in this binary.
func (p *Project) UpdateSDK() error {
	manifest := filepath.Join(p.dir, p.language.manifest)
	if text, _ := os.ReadFile(manifest); !bytes.Contains(text, []byte(sdkFolder)) {
		return fmt.Errorf("%s does not take the SDK from the folder %s, so there is nothing to update", manifest, sdkFolder)
	}
	sdk, err := p.language.sdk()
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(p.dir, sdkFolder)); err != nil {
		return err
	}
	return sdk.write(filepath.Join(p.dir, sdkFolder))
}

// HasOtherSDK reports whether the project has a copy of the SDK that is not the one in this binary.
func (p *Project) HasOtherSDK() bool {
	if _, err := os.Stat(filepath.Join(p.dir, sdkFolder)); err != nil {
		return false
	}
	sdk, _ := p.language.sdk() // it is embedded
	for name, want := range sdk {
		got, _ := os.ReadFile(filepath.Join(p.dir, sdkFolder, name))
		if !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
			return true
		}
	}
	return false
}
