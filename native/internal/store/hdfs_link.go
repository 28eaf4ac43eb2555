package store

// The HDFS client knows no context, and is not safe for concurrent use. So:
//
//   - A link, which is one client with its connection to one NameNode, serves one caller at a time.
//   - The client runs on the caller's goroutine, and is cancelled by closing the link's sockets.
//   - A link dials its NameNode once. After any failure but a plain refusal it is thrown away, and
//     the next one looks for the active NameNode. The client never repeats a request by itself.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"
	krb "github.com/jcmturner/gokrb5/v8/client"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

// maxIdleLinks is small, because an idle client renews its leases every second.
const maxIdleLinks = 16

type hdfsLink struct {
	client   *hdfs.Client
	nameNode net.Conn
	defaults hdfs.ServerDefaults
	expiry   *time.Timer // runs while the link is idle

	life  context.Context // its end closes every socket
	sever context.CancelFunc

	// The client leaks the sockets of failed DataNodes, so they are all closed after each use.
	dataNodes []func()
}

// run makes calls that end when ctx does.
func (l *hdfsLink) run(ctx context.Context, calls func(*hdfsLink) error) error {
	stop := context.AfterFunc(ctx, l.sever)
	err := calls(l)
	if !stop() || (err != nil && isTransient(err)) {
		l.sever()
	}
	return err
}

// cut is sever, but the NameNode's socket is closed by the time that it returns.
func (l *hdfsLink) cut() {
	l.sever()
	if l.nameNode != nil {
		_ = l.nameNode.Close()
	}
}

func (l *hdfsLink) close() {
	l.cut()
	if l.client != nil {
		_ = l.client.Close() // it would close the socket again
	}
}

// take returns a link to the active NameNode, which must be given back.
func (s *hdfsStore) take(ctx context.Context) (*hdfsLink, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		link := s.idle[last]
		s.idle = s.idle[:last]
		link.expiry.Stop()
		return link, nil
	}
	s.mu.Unlock()

	var failures []string
	nodes, first := s.cluster.NameNodes, int(s.active.Load())
	for i := range nodes {
		node := (first + i) % len(nodes)
		link, err := s.connect(ctx, nodes[node])
		if err == nil {
			s.active.Store(int32(node))
			s.answered.Store(true)
			return link, nil
		}
		if ctx.Err() != nil || !isTransient(err) {
			return nil, err
		}
		if strings.Contains(err.Error(), "StandbyException") { // the client keeps only its text
			s.answered.Store(true)
			err = errors.New("it is on standby")
		}
		failures = append(failures, fmt.Sprintf("%s: %v", nodes[node], err))
	}
	return nil, fmt.Errorf("%w (%s)", errNoNameNode, strings.Join(failures, "; "))
}

func (s *hdfsStore) give(link *hdfsLink) {
	for _, hangUp := range link.dataNodes {
		hangUp()
	}
	link.dataNodes = nil
	s.mu.Lock()
	keep := link.life.Err() == nil && !s.closed && len(s.idle) < maxIdleLinks
	if keep {
		s.idle = append(s.idle, link)
		link.expiry = time.AfterFunc(s.limits.stall/2, func() {
			s.closeIdle(func(idle *hdfsLink) bool { return idle == link })
		})
	}
	s.mu.Unlock()
	if !keep {
		link.close()
	}
}

func (s *hdfsStore) closeIdle(doomed func(*hdfsLink) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = slices.DeleteFunc(s.idle, func(link *hdfsLink) bool {
		if !doomed(link) {
			return false
		}
		link.expiry.Stop()
		link.close()
		return true
	})
}

func everyLink(*hdfsLink) bool { return true }

// connect does not wait for a handshake that is cancelled, because one that is talking to a KDC
// cannot be interrupted.
func (s *hdfsStore) connect(ctx context.Context, address string) (*hdfsLink, error) {
	link := new(hdfsLink)
	link.life, link.sever = context.WithCancel(context.Background())
	task := parallel.Go(func() (err error) {
		if s.cluster.Kerberos == nil {
			return s.handshake(link, address, nil)
		}
		loginErr := s.cluster.Kerberos.With(func(login *krb.Client) bool {
			err = s.handshake(link, address, login)
			return errors.Is(err, errs.Storage)
		})
		if loginErr != nil {
			return loginErr
		}
		return err
	})
	select {
	case <-task.Done():
		if err := task.Wait(); err != nil {
			link.close()
			return nil, err
		}
		return link, nil
	case <-ctx.Done():
		link.sever()
		parallel.Go(func() error {
			defer link.close()
			return task.Wait()
		})
		return nil, cancelled(ctx)
	}
}

func (s *hdfsStore) handshake(link *hdfsLink, address string, login *krb.Client) error {
	conn, hangUp, err := s.dial(link, address)
	if err != nil {
		return err
	}
	socket := &nameNodeConn{Conn: conn}
	var dialled atomic.Bool
	options := s.cluster.Client
	options.Addresses, options.KerberosClient = []string{address}, login
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) {
		if dialled.Swap(true) {
			return nil, net.ErrClosed
		}
		return socket, nil
	}
	options.DatanodeDialFunc = func(_ context.Context, _, address string) (net.Conn, error) {
		conn, hangUp, err := s.dial(link, address)
		if err == nil {
			link.dataNodes = append(link.dataNodes, hangUp)
		}
		return conn, err
	}
	client, err := hdfs.NewClient(options)
	if err != nil {
		hangUp()
		if socket.broken.Load() {
			return err
		}
		return errs.New(errs.Storage, "cannot log in to the NameNode %s: %w; check the ticket with klist, and "+
			"hadoop.security.authentication and dfs.namenode.kerberos.principal in HADOOP_CONF_DIR", address, err)
	}
	link.client, link.nameNode = client, socket
	link.defaults, err = client.ServerDefaults() // which a standby refuses
	return err
}

func (s *hdfsStore) dial(link *hdfsLink, address string) (_ net.Conn, hangUp func(), err error) {
	ctx, cancel := context.WithTimeout(link.life, s.limits.connect)
	defer cancel()
	conn, err := s.dialer(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(link.life, func() { _ = conn.Close() })
	return &watchedConn{Conn: conn, stall: s.limits.stall}, func() {
		stop()
		_ = conn.Close()
	}, nil
}

// nameNodeConn tells a handshake that the network broke from one that was refused, which the
// client's errors do not.
type nameNodeConn struct {
	net.Conn
	broken atomic.Bool
}

func (c *nameNodeConn) Read(p []byte) (int, error) { return c.note(c.Conn.Read(p)) }

func (c *nameNodeConn) Write(p []byte) (int, error) { return c.note(c.Conn.Write(p)) }

func (c *nameNodeConn) note(n int, err error) (int, error) {
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}
