// Package project creates and builds a folder of source code for a module.
package project

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// language is all that differs between the kinds of project.
type language struct {
	name string
	// manifest is the file that says where the SDK is.
	manifest string
	sdk      func() (files, error)
	// build makes the file module from the folder dir. The compiler's remarks go to log.
	build func(ctx context.Context, dir, module string, log io.Writer) error
}

var (
	golang = &language{"go", "go.mod", goSDK, buildGo}
	rust   = &language{"rust", "Cargo.toml", rustSDK, buildRust}
)

// Project is a folder with a Go package or a Rust crate.
type Project struct {
	dir      string
	language *language
	// Module is the file that Build makes, which is named after the folder.
	Module string
}

// Open finds out what is in a folder.
func Open(dir string) (*Project, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; weir init makes a project", err)
	}
	absolute, err := filepath.Abs(dir)
	p := &Project{dir: dir, Module: filepath.Join(dir, filepath.Base(absolute)+".wasm")}
	switch {
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == rust.manifest }):
		p.language = rust
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }):
		p.language = golang
	default:
		return nil, fmt.Errorf("the folder %s has neither Go files nor a Cargo.toml; weir init makes a project", dir)
	}
	return p, err
}

// Build brings p.Module up to date. The compiler decides what has changed, since only it knows all that a build reads.
// It returns the compiler's warnings; an error holds all that the compiler said.
func (p *Project) Build(ctx context.Context) (warnings string, err error) {
	var log strings.Builder
	module, err := filepath.Abs(p.Module)
	if err == nil {
		err = p.language.build(ctx, p.dir, module, &log)
	}
	if err != nil {
		return "", fmt.Errorf("build %s: %w%s", p.dir, err, strings.TrimRight("\n"+log.String(), "\n"))
	}
	return log.String(), nil
}

// ModuleAt returns the file that a path stands for: itself, or if it is a folder, what is built from it.
func ModuleAt(ctx context.Context, path string, log *slog.Logger) (string, error) {
	if stat, err := os.Stat(path); err != nil || !stat.IsDir() {
		return path, nil
	}
	p, err := Open(path)
	if err != nil {
		return "", err
	}
	if log != nil {
		defer time.AfterFunc(2*time.Second, func() { log.Info("building " + path) }).Stop()
	}
	_, err = p.Build(ctx)
	return p.Module, err
}

// ReadModule returns the contents and the path of the file that [ModuleAt] gives.
func ReadModule(ctx context.Context, path string, log *slog.Logger) (binary []byte, file string, err error) {
	if file, err = ModuleAt(ctx, path, log); err != nil {
		return nil, "", err
	}
	if binary, err = os.ReadFile(file); err != nil {
		return nil, "", fmt.Errorf("read the module: %w", err)
	}
	return binary, file, nil
}

// Sources returns the source files under a project's folder: those whose change calls for a build.
func Sources(dir string) []string {
	var paths []string
	// What cannot be read is left for the compiler to report.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return nil
		}
		name, hidden := e.Name(), strings.HasPrefix(e.Name(), ".")
		if e.IsDir() && (hidden || name == "testdata" || path == cargoOutput) {
			return fs.SkipDir
		}
		if ext := filepath.Ext(name); !hidden && !e.IsDir() && (ext == ".go" || ext == ".rs" || name == golang.manifest || name == rust.manifest) {
			paths = append(paths, filepath.Join(dir, path))
		}
		return nil
	})
	return paths
}
