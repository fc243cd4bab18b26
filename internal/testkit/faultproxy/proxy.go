// Package faultproxy is a TCP relay that can go wrong as a bad network does, for
// tests and benchmarks.
package faultproxy

import (
	"math"
	"net"
	"sync"
	"sync/atomic"
)

// Link relays connections from a loopback port to one address.
type Link struct {
	listener net.Listener
	bytes    atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	target  string
	cut     bool
	stallAt int64 // the count of bytes from which the link is stalled
	open    map[net.Conn]bool
}

// New starts a link to target.
func New(target string) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{listener: listener, target: target, stallAt: math.MaxInt64, open: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(near)
		}
	}()
	return l, nil
}

// Addr returns the host and port to connect to.
func (l *Link) Addr() string { return l.listener.Addr().String() }

// Bytes returns how much has been relayed, both ways.
func (l *Link) Bytes() int64 { return l.bytes.Load() }

// Cut drops every connection, and each new one, until Mend.
func (l *Link) Cut() {
	l.change(func() {
		l.cut = true
		for conn := range l.open {
			_ = conn.Close()
		}
	})
}

// Stall keeps connections open but silent, until Mend.
func (l *Link) Stall() { l.StallAfter(0) }

// StallAfter stalls the link once it has relayed about that many more bytes.
func (l *Link) StallAfter(bytes int64) { l.change(func() { l.stallAt = l.Bytes() + bytes }) }

// Mend ends a cut or a stall.
func (l *Link) Mend() { l.change(func() { l.cut, l.stallAt = false, math.MaxInt64 }) }

// Retarget sends new connections to another address.
func (l *Link) Retarget(target string) { l.change(func() { l.target = target }) }

// Close ends the link.
func (l *Link) Close() {
	_ = l.listener.Close()
	l.Cut()
}

func (l *Link) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.changed.Broadcast()
}

func (l *Link) relay(near net.Conn) {
	defer near.Close()
	var target string
	l.change(func() { target, l.open[near] = l.target, true })
	defer l.change(func() { delete(l.open, near) })
	if !l.passable() {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go l.copy(near, far)
	l.copy(far, near)
}

func (l *Link) copy(to, from net.Conn) {
	defer to.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		if !l.passable() || err != nil {
			return
		}
		l.bytes.Add(int64(n))
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

// passable waits out a stall, and reports whether the link is whole.
func (l *Link) passable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.Bytes() >= l.stallAt && !l.cut {
		l.changed.Wait()
	}
	return !l.cut
}
