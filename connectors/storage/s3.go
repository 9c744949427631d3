package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/weirstream/weir/connectors/retry"
	"github.com/weirstream/weir/plan/options"
)

// s3 is the store at a prefix of a bucket.
type s3 struct {
	core           *minio.Core
	transport      *http.Transport
	bucket, prefix string
}

func newS3(bucket, prefix string, opts options.Set) (Store, error) {
	if bucket == "" {
		return nil, errors.New("an S3 path starts with a bucket, as in s3://bucket/folder")
	}
	endpoint := opts.String("s3.endpoint",
		cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com"))
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Trim(u.Path, "/") != "" || u.User != nil {
		opts.Failf("s3.endpoint", "is not an address such as https://s3.example.com:9000")
		return nil, opts.Err()
	}
	settings := &minio.Options{
		Creds: s3Credentials(opts), Secure: u.Scheme == "https",
		Region: opts.String("s3.region",
			opts.String("s3.endpoint.region", cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")))),
		MaxRetries: 1, // Retrying is left to Patient.
	}
	if opts.Bool("s3.path.style.access", opts.Bool("s3.path-style-access", false)) {
		settings.BucketLookup = minio.BucketLookupPath
	}
	s := &s3{bucket: bucket, prefix: prefix}
	if s.transport, err = minio.DefaultTransport(settings.Secure); err != nil {
		return nil, err
	}
	s.transport.DialContext, s.transport.IdleConnTimeout, settings.Transport = dial, stallTimeout/2, s.transport
	if s.core, err = minio.NewCore(u.Host, settings); err != nil {
		opts.Failf("s3.endpoint", "%v", err)
	}
	return s, opts.Err()
}

// s3Credentials asks an instance's metadata service only when it is told to: elsewhere that address may be anyone's.
func s3Credentials(opts options.Set) *credentials.Credentials {
	key := opts.String("s3.access-key", opts.String("s3.access.key", ""))
	secret := opts.String("s3.secret-key", opts.String("s3.secret.key", ""))
	token, profile := opts.String("s3.session-token", ""), opts.String("s3.profile", "")
	switch role := opts.Bool("s3.instance-role", false); {
	case (key == "") != (secret == ""):
		opts.Failf("s3.secret-key", "and s3.access-key must be set together")
	case key != "":
		return credentials.NewStaticV4(key, secret, token)
	case role:
		return credentials.NewIAM("")
	case profile != "":
		return credentials.NewFileAWSCredentials("", profile)
	}
	return credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
}

func (s *s3) key(name string) string {
	return strings.Trim(s.prefix+"/"+name, "/")
}

func (s *s3) Path(name string) string {
	return strings.TrimSuffix("s3://"+s.bucket+"/"+s.key(name), "/")
}

// explain names the file, and marks the faults that pass.
func (s *s3) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	response := minio.ToErrorResponse(err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[*url.Error](err)
	switch status := response.StatusCode; {
	case response.Code == "NoSuchBucket":
		err = fmt.Errorf("there is no bucket %q at %s", s.bucket, s.core.EndpointURL())
	case response.Code == "NoSuchKey":
		err = fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		err = ErrChanged
	case status == http.StatusForbidden:
		err = fmt.Errorf("%s refuses access (%s); check s3.access-key and s3.secret-key, or AWS_ACCESS_KEY_ID and "+
			"AWS_SECRET_ACCESS_KEY, or set s3.instance-role", s.core.EndpointURL(), response.Code)
	case untrusted:
		err = fmt.Errorf("%w; name the server's authority in SSL_CERT_FILE", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		err = fmt.Errorf("%s does not speak TLS; start s3.endpoint with http://", s.core.EndpointURL().Host)
	case network, status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusConflict,
		response.Code == "RequestTimeout", response.Code == "NoSuchUpload", status == 0 && isBroken(err):
		err = retry.Transient(err)
	}
	return fmt.Errorf("%s: %w", s.Path(name), err)
}

func isBroken(err error) bool {
	_, timeout := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	return timeout || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (s *s3) Stat(ctx context.Context, name string) (Entry, error) {
	if s.key(name) != "" {
		info, err := s.core.StatObject(ctx, s.bucket, s.key(name), minio.StatObjectOptions{})
		// Some servers answer for a folder as for an empty object.
		if err = s.explain(name, err); err == nil && info.Size > 0 || unlessMissing(err) != nil {
			return s3Entry(name, info), err
		}
		if entries, listErr := s.list(ctx, name, 1); listErr != nil || len(entries) == 0 {
			return s3Entry(name, info), cmp.Or(listErr, err)
		}
	}
	return Entry{Name: name, Folder: true}, nil
}

// s3Entry drops the parts of a second, which a listing has and an object's header lacks.
func s3Entry(name string, info minio.ObjectInfo) Entry {
	return Entry{Name: name, Size: info.Size, Modified: info.LastModified.Truncate(time.Second), Folder: strings.HasSuffix(info.Key, "/")}
}

func (s *s3) List(ctx context.Context, folder string) ([]Entry, error) {
	entries, err := s.list(ctx, folder, -1)
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Name == path.Join(folder) }) // the folder's own marker
	return sorted(entries), err
}

func (s *s3) list(ctx context.Context, folder string, most int) ([]Entry, error) {
	prefix := strings.TrimPrefix(s.key(folder)+"/", "/")
	var entries []Entry
	for info := range s.core.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: prefix, MaxKeys: max(most, 0)}) {
		if info.Err != nil {
			return nil, s.explain(folder, info.Err)
		}
		if entries = append(entries, s3Entry(path.Join(folder, strings.TrimPrefix(info.Key, prefix)), info)); len(entries) == most {
			break
		}
	}
	return entries, ctx.Err()
}

func (s *s3) Open(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	var request minio.GetObjectOptions
	if offset > 0 {
		request.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	body, info, _, err := s.core.GetObject(ctx, s.bucket, s.key(name), request)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return io.NopCloser(strings.NewReader("")), nil
	} else if err != nil {
		return nil, s.explain(name, err)
	}
	if info.Size < 0 {
		return nil, errors.Join(fmt.Errorf("%s: the server does not tell the object's size", s.Path(name)), body.Close())
	}
	return &remoteReader{ReadCloser: body, left: info.Size, content: info.ETag, explain: retry.Transient}, nil
}

func (s *s3) Remove(ctx context.Context, name string) error {
	return unlessMissing(s.explain(name, s.core.RemoveObject(ctx, s.bucket, s.key(name), minio.RemoveObjectOptions{})))
}

func (s *s3) Load(ctx context.Context, name string) ([]byte, Version, error) {
	return load(ctx, s, name)
}

func (s *s3) Swap(ctx context.Context, name string, old Version, data []byte) (Version, error) {
	var request minio.PutObjectOptions
	if old == "" {
		request.SetMatchETagExcept("*")
	} else {
		request.SetMatchETag(string(old))
	}
	version, err := s.put(ctx, name, data, request)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", s.Path(name), ErrChanged)
	}
	return version, err
}

// checksum lets the server check a body, which then need not be signed too.
func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (s *s3) put(ctx context.Context, name string, data []byte, request minio.PutObjectOptions) (Version, error) {
	request.DisableContentSha256 = true
	info, err := s.core.PutObject(ctx, s.bucket, s.key(name), bytes.NewReader(data), int64(len(data)), checksum(data), "", request)
	return Version(info.ETag), s.explain(name, err)
}

func (s *s3) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	u := &upload{ctx: ctx, s3: s, name: name}
	err := fill(u)
	if err == nil {
		err = u.complete()
	}
	if err != nil && u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = s.core.AbortMultipartUpload(ctx, s.bucket, s.key(name), u.id)
	}
	return err
}

// upload sends a small object in one request, and a large one in parts.
type upload struct {
	*s3
	ctx      context.Context
	name, id string
	buffer   []byte
	parts    []minio.CompletePart
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		// Parts grow, since an object has at most 10,000.
		room := 8<<20<<(len(u.parts)/1000) - len(u.buffer)
		if room == 0 {
			if err := u.flush(); err != nil {
				return len(p) - len(rest), u.explain(u.name, err)
			}
		}
		n := min(room, len(rest))
		u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (u *upload) flush() (err error) {
	if u.id == "" {
		if u.id, err = u.core.NewMultipartUpload(u.ctx, u.bucket, u.key(u.name), minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	part, err := u.core.PutObjectPart(u.ctx, u.bucket, u.key(u.name), u.id, len(u.parts)+1, bytes.NewReader(u.buffer),
		int64(len(u.buffer)), minio.PutObjectPartOptions{Md5Base64: checksum(u.buffer), DisableContentSha256: true})
	if err == nil {
		u.parts, u.buffer = append(u.parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag}), u.buffer[:0]
	}
	return err
}

func (u *upload) complete() error {
	if u.id == "" {
		_, err := u.put(u.ctx, u.name, u.buffer, minio.PutObjectOptions{})
		return err
	}
	err := u.flush()
	if err == nil {
		_, err = u.core.CompleteMultipartUpload(u.ctx, u.bucket, u.key(u.name), u.id, u.parts, minio.PutObjectOptions{})
	}
	return u.explain(u.name, err)
}

func (s *s3) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}
