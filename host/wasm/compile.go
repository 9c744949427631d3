package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/weirstream/weir/host/wasm/meter"
)

// cacheBytes bounds the cache: a Go module takes about 20 MB of it, and each edit makes another.
const cacheBytes = 512 << 20

// DefaultCacheDir returns the user's folder for compiled modules, or nothing if the user has no home.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "weir", "modules")
}

// code is a module as machine code, with the host's functions to link it to.
type code struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
}

// compile never fails for the cache's sake.
func compile(ctx context.Context, module []byte, config Config) (*code, error) {
	entry, err := openEntry(config.CacheDir, module)
	if err != nil {
		config.Log.Warn("the module is compiled at each start, since the cache cannot be used", "cause", err)
	}
	if metered := entry.read(); metered != nil {
		if c, err := newCode(ctx, metered, entry); err == nil {
			return c, nil
		}
		entry.remove()
	}
	metered, err := rewrite(ctx, module)
	if err != nil {
		return nil, err
	}
	if entry != "" {
		if err = entry.write(metered); err == nil {
			var c *code
			if c, err = newCode(ctx, metered, entry); err == nil {
				entry.evictOthers(cacheBytes)
				return c, nil
			}
		}
		config.Log.Warn("the compiled module could not be cached", "cause", err)
		entry.remove()
	}
	return newCode(ctx, metered, "")
}

func newCode(ctx context.Context, metered []byte, entry cacheEntry) (c *code, err error) {
	c = new(code)
	config := wazero.NewRuntimeConfig().WithDebugInfoEnabled(false)
	if entry != "" {
		if c.cache, err = wazero.NewCompilationCacheWithDir(string(entry)); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(c.cache)
	}
	c.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	if err = addImports(ctx, c.runtime); err == nil {
		c.compiled, err = c.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), metered)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *code) close() error {
	ctx := context.Background()
	err := c.runtime.Close(ctx)
	if c.cache != nil {
		err = errors.Join(err, c.cache.Close(ctx))
	}
	return err
}

// cacheEntry is the folder that holds one module, metered and compiled. It is empty when there is no cache.
type cacheEntry string

func openEntry(dir string, module []byte) (cacheEntry, error) {
	if dir == "" {
		return "", nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	// What is in the cache runs as native code, outside any sandbox.
	if info, err := os.Stat(dir); err != nil {
		return "", err
	} else if !private(info) {
		return "", errors.New("other users can write to " + dir)
	}
	digest := sha256.Sum256(module)
	return cacheEntry(filepath.Join(dir, hex.EncodeToString(digest[:])+"-"+meter.Version)), nil
}

func (e cacheEntry) file() string { return filepath.Join(string(e), "metered") }

// read returns the metered module, or nil if it is missing or damaged.
func (e cacheEntry) read() []byte {
	if e == "" {
		return nil
	}
	data, _ := os.ReadFile(e.file())
	if len(data) <= crc32.Size || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[crc32.Size:]) {
		return nil
	}
	_ = os.Chtimes(string(e), time.Time{}, time.Now()) // at worst it is evicted early
	return data[crc32.Size:]
}

// write needs no rename: a reader that meets half a file sees a wrong checksum.
func (e cacheEntry) write(metered []byte) error {
	if err := os.MkdirAll(string(e), 0o700); err != nil {
		return err
	}
	return os.WriteFile(e.file(), append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(metered)), metered...), 0o600)
}

func (e cacheEntry) remove() { _ = os.RemoveAll(string(e)) }

// entryName matches what openEntry makes. Nothing else in the folder is weir's to remove.
var entryName = regexp.MustCompile(`^[0-9a-f]{64}-[0-9]+$`)

// evictOthers removes the entries that have gone unused for longest, until the rest fit in so many bytes.
func (e cacheEntry) evictOthers(room int64) {
	dir, name := filepath.Split(string(e))
	entries, _ := os.ReadDir(dir)
	var others []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() && info.Name() != name && entryName.MatchString(info.Name()) {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room -= e.size()
	for _, info := range others {
		other := cacheEntry(filepath.Join(dir, info.Name()))
		if room -= other.size(); room < 0 {
			other.remove()
		}
	}
}

// size counts each file and folder as at least a block of the disk.
func (e cacheEntry) size() (bytes int64) {
	_ = filepath.Walk(string(e), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += max(info.Size(), 4<<10)
		}
		return nil
	})
	return bytes
}
