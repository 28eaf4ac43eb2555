package store

import (
	"context"
	"io/fs"
	"net"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/colinmarc/hdfs/v2"
	"golang.org/x/sync/semaphore"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/hadoop"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/parallel"
)

// maxCalls bounds the links of a store, besides one for each upload that is sending.
const maxCalls = 32

// hdfsStore is a folder in HDFS.
type hdfsStore struct {
	uploadsAreFiles
	root    string // absolute and clean
	cluster *hadoop.Cluster
	budget  *offheap.Budget

	limits   timeouts
	patience time.Duration
	dialer   func(ctx context.Context, network, address string) (net.Conn, error)

	calls    *semaphore.Weighted
	active   atomic.Int32 // the NameNode that was last seen active
	answered atomic.Bool  // whether any NameNode has ever replied

	mu     sync.Mutex
	idle   []*hdfsLink
	closed bool
}

func openHDFS(at address, c Config) (Stager, error) {
	if err := checkHDFSName(at.path); err != nil {
		return nil, err
	}
	cluster, err := hadoop.Load(at.authority, c.Options[hadoop.UserOption], func(name string) string { return c.env(name) })
	if err != nil {
		return nil, err
	}
	return &hdfsStore{
		root:     path.Clean("/" + at.path),
		cluster:  cluster,
		budget:   c.Budget,
		limits:   defaultTimeouts,
		patience: failoverTime,
		dialer:   new(net.Dialer).DialContext,
		calls:    semaphore.NewWeighted(maxCalls),
	}, nil
}

func checkHDFSName(name string) error {
	if strings.Contains(name, ":") || !utf8.ValidString(name) {
		return errs.New(errs.InvalidInput, "%q cannot be a path in HDFS, which takes only UTF-8 without a colon; use another name", name)
	}
	return nil
}

func (s *hdfsStore) Location(name string) string { return s.uri(path.Join(s.root, name)) }

func (s *hdfsStore) uri(name string) string { return "hdfs://" + s.cluster.Authority + name }

func (s *hdfsStore) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.closeIdle(everyLink)
	if login := s.cluster.Kerberos; login != nil {
		// A cancelled handshake may hold the login while it waits for a KDC.
		parallel.Go(func() error {
			login.Close()
			return nil
		})
	}
}

func (s *hdfsStore) resolve(ctx context.Context, name string) (string, error) {
	if err := checkPath(name); err != nil {
		return "", err
	}
	if err := checkHDFSName(name); err != nil {
		return "", err
	}
	return path.Join(s.root, name), cancelled(ctx)
}

func (s *hdfsStore) Delete(ctx context.Context, file string) error {
	name, err := s.resolve(ctx, file)
	if err != nil {
		return err
	}
	return s.call(ctx, "delete", name, func(link *hdfsLink) error { return unlessAbsent(link.client.Remove(name)) })
}

func (s *hdfsStore) DeleteAll(ctx context.Context, folder string) error {
	prefix, err := doomedPrefix(folder)
	if err != nil {
		return err
	}
	name, err := s.resolve(ctx, strings.TrimSuffix(prefix, "/"))
	if err != nil {
		return err
	}
	return s.call(ctx, "delete", name, func(link *hdfsLink) error {
		info, err := link.client.Stat(name)
		if err == nil && info.IsDir() {
			err = link.client.RemoveAll(name)
		}
		return unlessAbsent(err)
	})
}

func (s *hdfsStore) List(ctx context.Context, folder string, visit func(Entry) error) error {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return err
	}
	if err := checkHDFSName(prefix); err != nil {
		return err
	}
	return s.walk(ctx, prefix, visit)
}

// walk holds no link while it visits, so that the visitor may use the store.
func (s *hdfsStore) walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	entries, err := s.readFolder(ctx, path.Join(s.root, prefix))
	for i := 0; i < len(entries) && err == nil; i++ {
		if info := entries[i]; info.IsDir() {
			err = s.walk(ctx, prefix+info.Name()+"/", visit)
		} else {
			err = visit(Entry{Path: prefix + info.Name(), Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return err
}

// readFolder finds nothing in a file, or in a folder that is missing.
func (s *hdfsStore) readFolder(ctx context.Context, name string) (entries []fs.FileInfo, err error) {
	err = s.call(ctx, "list", name, func(link *hdfsLink) error {
		folder, err := link.client.Open(name)
		if err == nil && folder.Stat().IsDir() {
			entries, err = folder.Readdir(0)
		}
		return unlessAbsent(err)
	})
	return entries, err
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

// fileID returns the number that a file keeps through renames, and that no other file ever gets.
func fileID(info fs.FileInfo) uint64 { return info.Sys().(*hdfs.FileStatus).GetFileId() }

// erasureCode returns the name of a file's erasure-coding policy, or "" if it is replicated. The
// client would take the stripes of such a file for replicas, and read or write nonsense.
func erasureCode(info fs.FileInfo) string {
	policy := info.Sys().(*hdfs.FileStatus).GetEcPolicy()
	if policy != nil && policy.GetName() == "" {
		return builtInPolicy(policy.GetId())
	}
	return policy.GetName()
}

// builtInPolicy names a policy that a NameNode sends only as a number.
func builtInPolicy(id uint32) string {
	names := []string{"RS-6-3-1024k", "RS-3-2-1024k", "RS-LEGACY-6-3-1024k", "XOR-2-1-1024k", "RS-10-4-1024k"}
	if id == 0 || int(id) > len(names) {
		return "unknown"
	}
	return names[id-1]
}
