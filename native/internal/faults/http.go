package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Proxy returns a handler that puts every request to an S3 server under the plan.
func (p *Plan) Proxy(server *url.URL, transport http.RoundTripper) http.Handler {
	return &proxy{p, server, transport}
}

type proxy struct {
	plan      *Plan
	server    *url.URL
	transport http.RoundTripper
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has given up
	}
	step := p.plan.Enter(HTTP, r.Method+" "+strings.Join(slices.Sorted(maps.Keys(r.URL.Query())), "&"))
	if step.Kind == Before {
		refuse(w, step.Reach)
		return
	}
	reply, err := p.forward(r, body)
	switch {
	case err != nil, step.Kind == After && step.Reach == Passing:
		panic(http.ErrAbortHandler)
	case step.Kind == After:
		refuse(w, step.Reach)
		return
	}
	maps.Copy(w.Header(), reply.header)
	content := reply.content
	if len(content) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	}
	w.WriteHeader(reply.status)
	_, _ = w.Write(content[:step.Share(len(content))]) // the server hangs up after a short body
}

type answer struct {
	status  int
	header  http.Header
	content []byte
}

// forward keeps the Host header, which is signed, and lets the server finish whatever the client does.
func (p *proxy) forward(r *http.Request, body []byte) (answer, error) {
	out := r.Clone(context.WithoutCancel(r.Context()))
	out.RequestURI, out.URL.Scheme, out.URL.Host, out.Body = "", p.server.Scheme, p.server.Host, nil
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	reply, err := p.transport.RoundTrip(out)
	if err != nil {
		return answer{}, err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	return answer{reply.StatusCode, reply.Header, content}, err
}

func refuse(w http.ResponseWriter, reach Reach) {
	status, code := http.StatusBadRequest, "InjectedFault"
	if reach == Passing {
		status, code = http.StatusServiceUnavailable, "SlowDown"
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>injected storage fault</Message></Error>", code)
}
