// Farproxy makes a loopback HTTP server seem far away: it delays each request, and caps the speed
// of each connection. It prints the address that it listens on, and exits when its input closes.
//
// It shares the cores with what is being measured, so it parses nothing and splices responses in
// the kernel.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	chunkSize = 256 << 10

	// maxCredit is how much lost time a transfer may make up, as socket buffers would let it.
	maxCredit = 50 * time.Millisecond
)

var requestStarts = []string{"GET /", "HEAD /", "PUT /", "POST /", "DELETE /"}

type proxy struct {
	target         *net.TCPAddr
	delay          time.Duration
	bytesPerSecond float64
	sleep          func(time.Duration)
}

func main() {
	port := flag.Int("port", 0, "the server's port on 127.0.0.1")
	delay := flag.Duration("delay", 30*time.Millisecond, "added to each request")
	rate := flag.Float64("rate", 80e6, "bytes a second on each connection")
	flag.Parse()
	if *port <= 0 || *rate <= 0 {
		log.Fatal("farproxy needs a positive -port and -rate")
	}

	listener, err := net.ListenTCP("tcp", loopback(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	p := proxy{target: loopback(*port), delay: *delay, bytesPerSecond: *rate, sleep: time.Sleep}
	log.Fatal(p.serve(listener))
}

func loopback(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

func (p *proxy) serve(listener *net.TCPListener) error {
	for {
		client, err := listener.AcceptTCP()
		if err != nil {
			return err
		}
		go p.relay(client)
	}
}

func (p *proxy) relay(client *net.TCPConn) {
	defer client.Close()
	server, err := net.DialTCP("tcp", nil, p.target)
	if err != nil {
		log.Print(err)
		return
	}
	defer server.Close()

	pace := &pacer{proxy: p}
	go p.forwardRequests(server, client, pace)
	for {
		n, err := io.CopyN(client, server, chunkSize)
		if err != nil {
			return
		}
		pace.wait(n)
	}
}

// forwardRequests relies on clients not pipelining, so that a request begins where a read does.
func (p *proxy) forwardRequests(server, client *net.TCPConn, pace *pacer) {
	defer server.Close()
	buffer := make([]byte, chunkSize)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		chunk := buffer[:n]
		starts := func(start string) bool { return bytes.HasPrefix(chunk, []byte(start)) }
		if slices.ContainsFunc(requestStarts, starts) {
			p.sleep(p.delay)
			pace.restart()
		}
		pace.wait(int64(n))
		if _, err := server.Write(chunk); err != nil {
			return
		}
	}
}

// pacer holds one connection to the proxy's rate. Idle time before a request earns no credit.
type pacer struct {
	*proxy
	mu  sync.Mutex
	due time.Time
}

func (p *pacer) restart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.due = time.Now()
}

func (p *pacer) wait(size int64) {
	p.mu.Lock()
	if earliest := time.Now().Add(-maxCredit); p.due.Before(earliest) {
		p.due = earliest
	}
	p.due = p.due.Add(time.Duration(float64(size) / p.bytesPerSecond * float64(time.Second)))
	ahead := time.Until(p.due)
	p.mu.Unlock()

	// A shorter sleep would overshoot; the debt stays in `due`.
	if ahead > time.Millisecond {
		p.sleep(ahead)
	}
}
