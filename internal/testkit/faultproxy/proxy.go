// Package faultproxy is a TCP relay that can go wrong as a bad network does, for
// tests and benchmarks.
package faultproxy

import (
	"math"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy relays connections from a loopback port to one address.
type Proxy struct {
	listener net.Listener
	bytes    atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	cut     bool
	stallAt int64 // the count of bytes from which the proxy is stalled
	open    map[net.Conn]bool
}

// New starts a proxy to target.
func New(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, stallAt: math.MaxInt64, open: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(near)
		}
	}()
	return p, nil
}

// Addr returns the host and port to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Bytes returns how much has been relayed, both ways.
func (p *Proxy) Bytes() int64 { return p.bytes.Load() }

// Cut drops every connection, and each new one, until Mend.
func (p *Proxy) Cut() {
	p.change(func() {
		p.cut = true
		for conn := range p.open {
			_ = conn.Close()
		}
	})
}

// Stall keeps connections open but silent, until Mend.
func (p *Proxy) Stall() { p.StallAfter(0) }

// StallAfter stalls the proxy once it has relayed about that many more bytes.
func (p *Proxy) StallAfter(bytes int64) { p.change(func() { p.stallAt = p.Bytes() + bytes }) }

// Mend ends a cut or a stall.
func (p *Proxy) Mend() { p.change(func() { p.cut, p.stallAt = false, math.MaxInt64 }) }

// Retarget sends new connections to another address.
func (p *Proxy) Retarget(target string) { p.change(func() { p.target = target }) }

// Close ends the proxy.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.changed.Broadcast()
}

func (p *Proxy) relay(near net.Conn) {
	defer near.Close()
	var target string
	p.change(func() { target, p.open[near] = p.target, true })
	defer p.change(func() { delete(p.open, near) })
	if !p.passable() {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go p.copy(near, far)
	p.copy(far, near)
}

func (p *Proxy) copy(to, from net.Conn) {
	defer to.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if !p.passable() || err != nil {
			return
		}
		p.bytes.Add(int64(n))
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

// passable waits out a stall, and reports whether the proxy is whole.
func (p *Proxy) passable() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.Bytes() >= p.stallAt && !p.cut {
		p.changed.Wait()
	}
	return !p.cut
}
