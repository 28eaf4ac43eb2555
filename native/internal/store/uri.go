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
	// Options holds the s3.* lake options. Other keys are ignored.
	Options map[string]string

	// Environment, unless it is nil, replaces the process's AWS_* variables: Go does not see what
	// a host process sets after the library was loaded.
	Environment map[string]string

	// Budget is charged for the bytes that wait to be uploaded. Nil means no limit.
	Budget *offheap.Budget

	Links Links
}

// Open returns the store at root: a folder, file://, s3:// or s3a://. It creates nothing and makes
// no request.
func Open(ctx context.Context, root string, c Config) (Stager, error) {
	at, err := parseURI(root)
	if err != nil {
		return nil, err
	}
	if at.bucket == "" {
		return &local{root: at.path, links: c.Links}, nil
	}
	if c.Budget == nil {
		c.Budget = offheap.NewBudget(math.MaxInt64)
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
	if at.bucket == "" {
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
	case at.bucket == "":
		root, path = filepath.Split(at.path)
		return root, path, nil
	}
	if path = strings.TrimSuffix(at.path, "/"); path != "" && checkPath(path) != nil {
		return Split(strings.TrimSuffix(uri, "/")) // only a root may have odd segments
	}
	return at.scheme + "://" + at.bucket, path, nil
}

// IsLocal returns the absolute folder that root names, if it is on the local file system.
func IsLocal(root string) (folder string, ok bool) {
	at, err := parseURI(root)
	if err != nil || at.bucket != "" {
		return "", false
	}
	return at.path, true
}

// address is a key in a bucket or, without a bucket, an absolute path.
type address struct {
	scheme, bucket, path string
}

var (
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(/+)`)
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$`)
)

// parseURI does not use net/url, because %, ? and # are text in a path or a key. Its errors do not
// repeat the URI, which may hold a password.
func parseURI(uri string) (address, error) {
	if uri == "" || strings.ContainsRune(uri, 0) {
		return address{}, errs.New(errs.InvalidInput,
			"the location is empty or holds a NUL character; give a folder or s3://bucket/prefix")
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
		return address{scheme: scheme, bucket: first, path: path}, nil
	default:
		return address{}, errs.New(errs.InvalidInput,
			"%s:// is not supported; use a local folder, file://, s3:// or s3a://", scheme)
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
