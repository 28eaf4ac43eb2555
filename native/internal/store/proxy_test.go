package store_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/store"
	"lakeio/native/internal/store/storetest"
)

// proxy stands on loopback between a store and the real server, and spoils chosen requests.
type proxy struct {
	store.Store             // through the proxy
	direct      store.Store // around it
	server      *url.URL
	transport   http.Transport

	mu     sync.Mutex
	counts map[string]int
	plan   map[string]func(n int) fault
}

// fault handles a request in place of the proxy.
type fault func(p *proxy, w http.ResponseWriter, r *http.Request)

func newProxy(t testing.TB, c store.Config) *proxy {
	root, options := storetest.S3(t)
	p := &proxy{counts: map[string]int{}, plan: map[string]func(int) fault{}}
	p.transport.DisableCompression, p.transport.MaxIdleConnsPerHost = true, 256
	var err error
	p.server, err = url.Parse(options["s3.endpoint"])
	require.NoError(t, err)
	front := httptest.NewServer(p)
	t.Cleanup(p.transport.CloseIdleConnections)
	t.Cleanup(front.Close)

	p.direct = open(t, root, store.Config{Options: options})
	c.Options = maps.Clone(options)
	c.Options["s3.endpoint"] = front.URL
	p.Store = open(t, root, c)
	store.Hurry(p.Store, time.Minute)
	return p
}

// call names the S3 operation of a request.
func call(r *http.Request) string {
	switch query := r.URL.Query(); {
	case query.Has("uploads"):
		return "begin"
	case query.Has("uploadId"):
		return map[string]string{"PUT": "part", "POST": "complete", "DELETE": "abort"}[r.Method]
	case query.Has("list-type"):
		return "list"
	case query.Has("delete"):
		return "batch"
	default:
		return r.Method
	}
}

// spoil applies faults to the next requests of a call, one each.
func (p *proxy) spoil(name string, faults ...fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := p.counts[name]
	p.plan[name] = func(n int) fault {
		if n-first < len(faults) {
			return faults[n-first]
		}
		return relay
	}
}

func (p *proxy) spoilAll(name string, f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan[name] = func(int) fault { return f }
}

func (p *proxy) count(name string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[name]
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, handle := call(r), fault(relay)
	p.mu.Lock()
	if plan := p.plan[name]; plan != nil {
		handle = plan(p.counts[name])
	}
	p.counts[name]++
	p.mu.Unlock()
	handle(p, w, r)
}

// forward keeps the Host header, which is signed. It sends the reply's head, and hands over its body.
func (p *proxy) forward(w http.ResponseWriter, r *http.Request, send func(body io.Reader)) {
	out := r.Clone(r.Context())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", p.server.Scheme, p.server.Host
	if r.ContentLength == 0 {
		out.Body = nil
	} else {
		out.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength))
	}
	reply, err := p.transport.RoundTrip(out)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	send(reply.Body)
}

func relay(p *proxy, w http.ResponseWriter, r *http.Request) {
	p.forward(w, r, func(body io.Reader) { _, _ = io.Copy(w, body) })
}

func refuse(status int, code string) fault {
	return func(_ *proxy, w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused %s</Message></Error>", code, r.Header.Get("Authorization"))
	}
}

var unavailable = refuse(http.StatusServiceUnavailable, "SlowDown")

// drop breaks the connection before the server hears of the request.
func drop(*proxy, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// loseReply breaks it after the server has done the work.
func loseReply(p *proxy, _ http.ResponseWriter, r *http.Request) {
	relay(p, httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// hang says nothing until the client gives up.
func hang(_ *proxy, _ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// after sends the start of the reply's body, and goes on with another fault.
func after(length int64, then fault) fault {
	return func(p *proxy, w http.ResponseWriter, r *http.Request) {
		p.forward(w, r, func(body io.Reader) {
			if _, err := io.CopyN(w, body, length); err == nil {
				_ = http.NewResponseController(w).Flush()
				then(p, w, r)
			}
		})
	}
}

// flipBit damages the request's body on its way.
func flipBit(p *proxy, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	body[len(body)/2] ^= 1
	r.Body = io.NopCloser(bytes.NewReader(body))
	relay(p, w, r)
}
