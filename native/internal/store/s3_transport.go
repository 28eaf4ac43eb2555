package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"time"

	"lakeio/native/internal/errs"
)

// idleConnections is above what a scan has in flight, so that no read pays for a new connection.
const idleConnections = 256

// newHTTPClient speaks only HTTP/1.1: object stores cap each connection, so parallel requests need
// connections of their own.
func newHTTPClient(caBundle string, limits *timeouts) (*http.Client, error) {
	security := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if caBundle != "" {
		certificates, err := os.ReadFile(caBundle)
		if err != nil {
			return nil, diskError("read AWS_CA_BUNDLE", caBundle, err)
		}
		security.RootCAs = x509.NewCertPool()
		if !security.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, errs.New(errs.InvalidInput, "AWS_CA_BUNDLE %s holds no PEM certificate", caBundle)
		}
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				dialer := net.Dialer{Timeout: limits.connect}
				conn, err := dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return &watchedConn{Conn: conn, stall: limits.stall}, nil
			},
			TLSClientConfig:       security,
			DisableCompression:    true,
			MaxIdleConnsPerHost:   idleConnections,
			IdleConnTimeout:       limits.stall / 2,
			ExpectContinueTimeout: time.Second,
		},
		// A request is signed for one host. The redirect itself says which region to use.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// watchedConn fails when no byte has moved, either way, for a while. Unlike a timeout on the whole
// request, that suits every size of request and every speed of link.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c *watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // fails only when closed, and then so does Read
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
