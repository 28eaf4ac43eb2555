package store

import (
	"context"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
)

// Config is what a store needs besides its root.
type Config struct {
	// Options holds the s3.* and hdfs.* lake options. Other keys are ignored.
	Options map[string]string

	// Environment, unless it is nil, replaces the process's AWS_*, HADOOP_* and KRB5* variables: Go does
	// not see what a host process sets after the library was loaded.
	Environment map[string]string

	// Budget is charged for the bytes that wait to be uploaded. Nil means no limit.
	Budget *offheap.Budget

	Links Links
}

// Open returns the store at root: a folder, file://, s3://, s3a:// or hdfs://. It creates nothing
// and makes no request.
func Open(ctx context.Context, root string, c Config) (Stager, error) {
	at, err := parseURI(root)
	if err != nil {
		return nil, err
	}
	if at.isLocal() {
		return &local{root: at.path, links: c.Links}, nil
	}
	if c.Budget == nil {
		c.Budget = offheap.NewBudget(math.MaxInt64)
	}
	if at.scheme == "hdfs" {
		return openHDFS(at, c)
	}
	return openS3(ctx, at, c)
}

// Split divides the URI of a file into a root for Open and a path in that store.
func Split(uri string) (root, name string, err error) {
	at, err := parseURI(uri)
	if err != nil {
		return "", "", err
	}
	name = uri[strings.LastIndexByte(uri, '/')+1:]
	if at.path == "" || checkPath(name) != nil {
		return "", "", errs.New(errs.InvalidInput, "%q names a folder; add the name of a file", uri)
	}
	if at.isLocal() {
		return filepath.Dir(at.path), name, nil
	}
	root = strings.TrimSuffix(uri, name)
	if !strings.HasSuffix(root, "//") { // an empty segment is part of the key
		root = strings.TrimSuffix(root, "/")
	}
	return root, name, nil
}

// Top divides the URI of a file or a folder into a root for Open and a path, which is empty for the
// root itself. All keys of a bucket have one root, so that they can share its connections.
func Top(uri string) (root, path string, err error) {
	at, err := parseURI(uri)
	switch {
	case err != nil:
		return "", "", err
	case at.isLocal():
		root, path = filepath.Split(at.path)
		return root, path, nil
	}
	if path = strings.TrimSuffix(at.path, "/"); path != "" && checkPath(path) != nil {
		return Split(strings.TrimSuffix(uri, "/")) // only a root may have odd segments
	}
	return at.scheme + "://" + at.authority, path, nil
}

// IsLocal returns the absolute folder that root names, if it is on the local file system.
func IsLocal(root string) (folder string, ok bool) {
	at, err := parseURI(root)
	if err != nil || !at.isLocal() {
		return "", false
	}
	return at.path, true
}

// address is a key in a bucket, a path in an HDFS or, without a scheme, an absolute path.
type address struct {
	scheme, authority, path string
}

func (a address) isLocal() bool { return a.scheme == "" }

var (
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(/+)`)
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$`)
	hostPattern   = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$`)
)

// parseURI does not use net/url, because %, ? and # are text in a path or a key. Its errors do not
// repeat the URI, which may hold a password.
func parseURI(uri string) (address, error) {
	if uri == "" || strings.ContainsRune(uri, 0) {
		return address{}, errs.New(errs.InvalidInput,
			"the location is empty or holds a NUL character; give a folder, s3://bucket/prefix or hdfs://host/path")
	}
	match := schemePattern.FindStringSubmatch(uri)
	if match == nil {
		return localAddress(uri)
	}
	scheme, slashes, rest := strings.ToLower(match[1]), match[2], uri[len(match[0]):]
	first, path, _ := strings.Cut(rest, "/")
	switch scheme {
	case "file":
		if slashes != "//" {
			return localAddress("/" + rest)
		}
		if first != "localhost" {
			return address{}, errs.New(errs.InvalidInput,
				"a file URI cannot name a host; write file:///absolute/path, or a plain path")
		}
		return localAddress("/" + path)
	case "s3", "s3a":
		if slashes != "//" || !bucketPattern.MatchString(first) {
			return address{}, errs.New(errs.InvalidInput,
				"the S3 URI has no valid bucket name; write %s://bucket/prefix, and give the server and "+
					"the credentials as s3.endpoint, s3.access-key-id and s3.secret-access-key", scheme)
		}
		return address{scheme: scheme, authority: first, path: path}, nil
	case "hdfs":
		if slashes != "//" || rest == "" {
			return address{scheme: scheme, path: rest}, nil
		}
		if !hostPattern.MatchString(first) {
			return address{}, errs.New(errs.InvalidInput, "the HDFS URI has no valid NameNode; write hdfs://host:port/path, "+
				"hdfs://nameservice/path or hdfs:///path, and give the user as hdfs.user")
		}
		return address{scheme: scheme, authority: first, path: path}, nil
	default:
		return address{}, errs.New(errs.InvalidInput,
			"%s:// is not supported; use a local folder, file://, s3://, s3a:// or hdfs://", scheme)
	}
}

func localAddress(path string) (address, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return address{}, errs.New(errs.Storage, "cannot resolve %q: %w; give an absolute path", path, err)
	}
	return address{path: absolute}, nil
}

// checkPath refuses a path that could leave the root, or that a disk and S3 would read differently.
func checkPath(path string) error {
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsRune(segment, 0) {
			return errs.New(errs.InvalidInput,
				`%q is not a path inside the store: it must be relative, with no empty, "." or ".." part`, path)
		}
	}
	return nil
}

// folderPrefix returns what the paths under a folder start with. The root is the folder "".
func folderPrefix(folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	folder = strings.TrimSuffix(folder, "/")
	return folder + "/", checkPath(folder)
}

// doomedPrefix is folderPrefix for DeleteAll, where an empty name by mistake must not cost a lake.
func doomedPrefix(folder string) (string, error) {
	if folder == "" {
		return "", errs.New(errs.InvalidInput, "the root of a store cannot be deleted; name a folder in it")
	}
	return folderPrefix(folder)
}
