//go:build linux

package chaos

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	lakeio "lakeio/native"
)

// A fault is what the proxy does to one request.
type fault string

const (
	relay      fault = "relayed"
	slowDown   fault = "503 SlowDown"
	dropAtOnce fault = "dropped before the request"
	cutRequest fault = "dropped in the request's body"
	loseReply  fault = "dropped before the reply"
	cutReply   fault = "dropped in the reply's body"
	dropAtLast fault = "dropped after the reply"
	hold       fault = "held until the client goes"
)

const slowDownXML = "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"

// A proxy stands on loopback between a lake's processes and its S3 server.
type proxy struct {
	server    *url.URL
	transport http.Transport
	direct    *s3.Client

	mu      sync.Mutex
	choose  func(r *http.Request) fault
	spoilt  map[fault]int
	uploads map[string]bool // the bucket and key of each upload in parts
}

// newProxy changes the configuration to go through the proxy.
func newProxy(t *testing.T, config *lakeio.Config) *proxy {
	options := config.Options
	server, err := url.Parse(options["s3.endpoint"])
	require.NoError(t, err)
	p := &proxy{server: server, spoilt: map[fault]int{}, uploads: map[string]bool{}}
	p.transport.DisableCompression, p.transport.MaxIdleConnsPerHost = true, 64
	p.direct = s3.New(s3.Options{
		BaseEndpoint: new(server.String()), Region: options["s3.region"], UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(options["s3.access-key-id"], options["s3.secret-access-key"], ""),
	})
	front := httptest.NewServer(p)
	t.Cleanup(p.transport.CloseIdleConnections)
	t.Cleanup(front.Close)
	config.Options = maps.Clone(options)
	config.Options["s3.endpoint"] = front.URL
	return p
}

// spoil sets how the fault of each request is chosen. The calls take turns.
func (p *proxy) spoil(choose func(r *http.Request) fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

func (p *proxy) counts() map[fault]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.spoilt)
}

func (p *proxy) admit(r *http.Request) fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Method == http.MethodPost && r.URL.Query().Has("uploads") {
		p.uploads[r.URL.Path] = true
	}
	if p.choose == nil {
		return relay
	}
	f := p.choose(r)
	p.spoilt[f]++
	return f
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f := p.admit(r)
	if f == dropAtOnce {
		panic(http.ErrAbortHandler)
	}
	length := r.ContentLength
	if f == cutRequest {
		length /= 2
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, length)) // a short body fails on its way to the server
	switch f {
	case slowDown:
		http.Error(w, slowDownXML, http.StatusServiceUnavailable)
		return
	case hold:
		<-r.Context().Done()
		return
	}
	// The Host header stays, since it is signed.
	out := r.Clone(r.Context())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", p.server.Scheme, p.server.Host
	if r.ContentLength > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	reply, err := p.transport.RoundTrip(out)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(reply.Body); err != nil || f == loseReply || f == cutRequest {
		panic(http.ErrAbortHandler)
	}
	if f == cutReply {
		body = body[:len(body)/2]
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body) // the client may have been killed
	if f != relay {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// unfinishedUploads asks the server, by the whole of each key, since MinIO knows no other prefix.
func (p *proxy) unfinishedUploads(t *testing.T) (count int) {
	p.mu.Lock()
	paths := maps.Clone(p.uploads)
	p.mu.Unlock()
	require.NotEmpty(t, paths, "no upload had parts")
	for path := range paths {
		bucket, key, _ := strings.Cut(path[1:], "/")
		listed, err := p.direct.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &bucket, Prefix: &key})
		require.NoError(t, err)
		count += len(listed.Uploads)
	}
	return count
}
