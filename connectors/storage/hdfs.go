package storage

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan/options"
)

// hadoop is the store at a path on HDFS.
type hadoop struct {
	authority, root, user string

	mu      sync.Mutex
	current *session
}

// session is a client that can be hung up on. The client itself takes no context, and shuns a name node for a while
// after any fault, so each fault and each cancelled call ends the session.
type session struct {
	*hdfs.Client
	hangUp context.CancelFunc
}

func newHDFS(authority, root string, opts options.Set) Store {
	return &hadoop{authority: authority, root: path.Clean(root), user: opts.String("hdfs.user", os.Getenv("HADOOP_USER_NAME"))}
}

func (h *hadoop) file(name string) string { return path.Join(h.root, name) }

func (h *hadoop) Path(name string) string { return "hdfs://" + h.authority + h.file(name) }

func (h *hadoop) clientOptions() (hdfs.ClientOptions, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return hdfs.ClientOptions{}, fmt.Errorf("reading the files in HADOOP_CONF_DIR: %w", err)
	}
	o := hdfs.ClientOptionsFromConf(conf)
	if o.KerberosClient != nil {
		return o, errors.New("Hadoop's configuration asks for Kerberos, which weir does not speak")
	}
	if o.Addresses = nameNodes(conf, h.authority); len(o.Addresses) == 0 {
		return o, errors.New("the path names no name node; write hdfs://HOST:PORT/path, or set HADOOP_CONF_DIR")
	}
	if o.User = h.user; o.User == "" {
		me, err := user.Current()
		if err != nil {
			return o, fmt.Errorf("set hdfs.user: %w", err)
		}
		o.User = me.Username
	}
	return o, nil
}

// nameNodes returns the addresses for a URL's authority: hosts, a name service, or none for the default file system.
func nameNodes(conf hadoopconf.HadoopConf, authority string) []string {
	if fallback, ok := strings.CutPrefix(conf["fs.defaultFS"], "hdfs://"); ok {
		authority = cmp.Or(authority, strings.Trim(fallback, "/"))
	}
	hosts := strings.FieldsFunc(authority, func(r rune) bool { return r == ',' })
	if nodes := conf["dfs.ha.namenodes."+authority]; nodes != "" {
		hosts = nil
		for node := range strings.SplitSeq(nodes, ",") {
			hosts = append(hosts, conf["dfs.namenode.rpc-address."+authority+"."+strings.TrimSpace(node)])
		}
	}
	for i, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			hosts[i] = host + ":8020"
		}
	}
	return hosts
}

func (h *hadoop) connect() (*session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != nil {
		return h.current, nil
	}
	o, err := h.clientOptions()
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	o.NamenodeDialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return sessionConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
	}
	o.DatanodeDialFunc = o.NamenodeDialFunc
	client, err := hdfs.NewClient(o)
	if err != nil {
		hangUp()
		return nil, retry.Transient(err)
	}
	h.current = &session{client, hangUp}
	return h.current, nil
}

type sessionConn struct {
	net.Conn
	forget func() bool
}

func (c sessionConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

func (h *hadoop) end(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s != nil && h.current == s {
		h.current = nil
		s.hangUp()
		go s.Close() // It may wait for a call that is under way.
	}
}

// do runs calls on a session. They pass their errors through explain.
func (h *hadoop) do(ctx context.Context, name string, calls func(s *session, explain func(error) error) error) error {
	s, err := h.connect()
	if err != nil {
		return fmt.Errorf("%s: %w", h.Path(name), err)
	}
	defer context.AfterFunc(ctx, func() { h.end(s) })()
	return calls(s, func(err error) error {
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err = classifyHDFS(err, s.User()); retry.IsTransient(err) {
			h.end(s)
		}
		return fmt.Errorf("%s: %w", h.Path(name), err)
	})
}

// passing are the name node's exceptions that go away by themselves. A lack of data nodes is a bare IOException.
var passing = []string{
	"IOException", "SafeModeException", "RetriableException", "StandbyException", "NotReplicatedYetException", "LeaseExpiredException",
}

// lasting are the client's own words for refusals. Any other fault of its is taken for one of the network.
var lasting = []error{fs.ErrNotExist, fs.ErrExist, fs.ErrInvalid, syscall.ENOTEMPTY, syscall.ENOTDIR, hdfs.ErrErasureCoded}

func classifyHDFS(err error, user string) error {
	if remote, ok := errors.AsType[interface {
		error
		hdfs.Error
	}](err); ok {
		exception := strings.TrimPrefix(path.Ext(remote.Exception()), ".")
		message, _, _ := strings.Cut(remote.Message(), "\n") // A Java stack follows.
		if err = fmt.Errorf("%s: %s", exception, message); slices.Contains(passing, exception) {
			return retry.Transient(err)
		}
		return err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w for the user %q; set hdfs.user or HADOOP_USER_NAME", err, user)
	}
	if slices.ContainsFunc(lasting, func(e error) bool { return errors.Is(err, e) }) {
		return err
	}
	return retry.Transient(err)
}

func hdfsID(info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*hdfs.FileStatus).GetFileId()) }

func (h *hadoop) Stat(ctx context.Context, name string) (entry Entry, err error) {
	err = h.do(ctx, name, func(s *session, explain func(error) error) error {
		info, err := s.Stat(h.file(name))
		if err == nil {
			entry = entryOf(name, info, hdfsID(info))
		}
		return explain(err)
	})
	return entry, err
}

func (h *hadoop) List(ctx context.Context, folder string) (entries []Entry, err error) {
	err = h.do(ctx, folder, func(s *session, explain func(error) error) error {
		infos, err := s.ReadDir(h.file(folder))
		for _, info := range infos {
			entries = append(entries, entryOf(path.Join(folder, info.Name()), info, hdfsID(info)))
		}
		return explain(err)
	})
	return sorted(entries), unlessMissing(err)
}

func (h *hadoop) Open(ctx context.Context, name string, offset int64) (reader io.ReadCloser, err error) {
	err = h.do(ctx, name, func(s *session, explain func(error) error) error {
		file, err := s.Open(h.file(name))
		if err != nil {
			return explain(err)
		}
		info := file.Stat()
		if _, err := file.Seek(min(offset, info.Size()), io.SeekStart); err != nil {
			return errors.Join(explain(err), file.Close())
		}
		reader = &remoteReader{ReadCloser: file, left: info.Size() - offset, content: hdfsID(info), explain: explain}
		return nil
	})
	return reader, err
}

func (h *hadoop) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	staged := temporary(h.file(name))
	return h.do(ctx, name, func(s *session, explain func(error) error) error {
		if err := s.MkdirAll(path.Dir(staged), 0o755); err != nil {
			return explain(err)
		}
		file, err := s.Create(staged)
		if err != nil {
			return explain(err)
		}
		buffered := bufio.NewWriterSize(writerFunc(func(p []byte) (int, error) {
			n, err := file.Write(p)
			return n, explain(err)
		}), 256<<10)
		if err = fill(buffered); err == nil {
			err = buffered.Flush()
		}
		if err == nil {
			err = explain(complete(ctx, file))
		} else {
			_ = file.Abandon()
		}
		if err == nil {
			err = explain(s.Rename(staged, h.file(name)))
		}
		if err != nil {
			_ = s.Remove(staged)
		}
		return err
	})
}

// complete makes a file durable, and waits for the name node to hear of its last block.
func complete(ctx context.Context, file *hdfs.FileWriter) error {
	if err := file.Sync(); err != nil {
		return err
	}
	return retry.Policy{Timeout: stallTimeout}.Do(ctx, "", func() error {
		err := file.Close()
		if hdfs.IsErrReplicating(err) {
			return retry.Transient(err)
		}
		return err
	})
}

func (h *hadoop) Remove(ctx context.Context, name string) error {
	return unlessMissing(h.do(ctx, name, func(s *session, explain func(error) error) error {
		return explain(s.Remove(h.file(name)))
	}))
}

func (h *hadoop) Load(ctx context.Context, name string) ([]byte, Version, error) {
	return load(ctx, h, name)
}

func (h *hadoop) Swap(context.Context, string, Version, []byte) (Version, error) {
	return "", fmt.Errorf("HDFS has no conditional write, so it cannot keep checkpoints; use a local folder or S3: %w", errors.ErrUnsupported)
}

func (h *hadoop) Close() error {
	h.mu.Lock()
	s := h.current
	h.mu.Unlock()
	h.end(s)
	return nil
}
