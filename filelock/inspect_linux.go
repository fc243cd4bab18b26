package filelock

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Inspect returns, by path, the state of those locks that someone holds or
// waits for. It takes no lock, so the answer may be out of date at once. On
// systems other than Linux the answer is always empty.
func Inspect(paths ...string) (map[string]State, error) {
	table, err := os.ReadFile("/proc/locks")
	if err != nil {
		return nil, fmt.Errorf("list locks: %w", err)
	}
	all, states := parseKernelLocks(string(table)), map[string]State{}
	// The search through every process's descriptors is slow, and mostly all is free.
	if !slices.ContainsFunc(paths, func(path string) bool { return mayBeRequested(path, all) }) {
		return states, nil
	}
	open := visibleRequests(paths)
	for _, path := range paths {
		requests := append(open[path], otherRequests(path, all, open[path])...)
		if len(requests) == 0 {
			continue
		}
		slices.SortFunc(requests, func(a, b request) int {
			return cmp.Or(cmp.Compare(a.ticket, b.ticket), cmp.Compare(a.pid, b.pid))
		})
		state := State{Holders: []Process{}, Waiters: []Process{}}
		for _, r := range requests {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", r.pid)) // it may have exited
			process := Process{PID: r.pid, Command: strings.TrimSpace(string(name)), Mode: r.mode}
			if r.held {
				state.Holders = append(state.Holders, process)
			} else {
				state.Waiters = append(state.Waiters, process)
			}
		}
		states[path] = state
	}
	return states, nil
}

// mayBeRequested goes by the inode alone, since some file systems name another
// device in the table. Inside a container, the table leaves out an inherited
// flock whose taker has exited.
func mayBeRequested(path string, all []kernelLock) bool {
	const hostNamespace = "pid:[4026531836]" // fixed by the kernel
	var stat unix.Stat_t
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != hostNamespace || unix.Stat(path, &stat) != nil {
		return true
	}
	inode := fmt.Sprintf(":%d", stat.Ino)
	return slices.ContainsFunc(all, func(lock kernelLock) bool { return strings.HasSuffix(lock.file, inode) })
}

// request is one process's request for a lock, which it holds or waits for.
type request struct {
	pid    int
	mode   Mode
	held   bool
	ticket int64 // 0 for a plain flock
	taker  int   // the process that took the flock, which pid may have inherited
}

// visibleRequests finds requests through the descriptors of the processes that this
// user may look into. Nothing else tells who owns a ticket or inherited a lock.
func visibleRequests(paths []string) map[string][]request {
	byTarget := map[string]string{}
	for _, path := range paths {
		absolute, _ := filepath.Abs(path)
		if target, err := filepath.EvalSymlinks(absolute); err == nil {
			byTarget[target] = path
		}
	}
	requests := map[string][]request{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		path, ok := byTarget[target]
		if !ok {
			continue
		}
		info, _ := os.ReadFile(strings.Replace(descriptor, "/fd/", "/fdinfo/", 1))
		var r request
		r.pid, _ = strconv.Atoi(strings.Split(descriptor, "/")[2])
		for _, lock := range parseKernelLocks(string(info)) {
			if lock.flock {
				r.mode, r.held, r.taker = lock.mode, true, lock.pid
			} else if lock.last < regionSize {
				r.mode, r.ticket = lock.mode, lock.last
			}
		}
		if r.mode != "" {
			requests[path] = append(requests[path], r)
		}
	}
	return requests
}

// otherRequests adds, from the kernel's table, other users' processes and those
// that wait in a plain flock.
func otherRequests(path string, all []kernelLock, known []request) []request {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return nil
	}
	file := fmt.Sprintf("%02x:%02x:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino)
	var requests []request
	for _, lock := range all {
		isKnown := func(r request) bool {
			if lock.flock {
				return r.pid == lock.pid || r.held && r.taker == lock.pid
			}
			return r.ticket == lock.last
		}
		switch {
		case lock.file != file || slices.ContainsFunc(known, isKnown):
		case lock.flock:
			requests = append(requests, request{pid: lock.pid, mode: lock.mode, held: !lock.blocked})
		case lock.blocked && lock.last < regionSize:
			requests = append(requests, request{mode: lock.mode, ticket: lock.last})
		}
	}
	return requests
}

// kernelLock is a line of /proc/locks or of a descriptor's fdinfo, such as
//
//	2: -> OFDLCK ADVISORY WRITE -1 fe:01:1234 0 5678
type kernelLock struct {
	flock   bool // otherwise a byte range
	blocked bool
	mode    Mode
	pid     int
	file    string
	last    int64
}

func parseKernelLocks(text string) []kernelLock {
	var locks []kernelLock
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		kind := slices.IndexFunc(fields, func(f string) bool { return f == "FLOCK" || f == "OFDLCK" })
		if kind < 1 || len(fields) != kind+7 {
			continue
		}
		lock := kernelLock{
			flock:   fields[kind] == "FLOCK",
			blocked: fields[kind-1] == "->",
			mode:    Mode(strings.ToLower(fields[kind+2])),
			file:    fields[kind+4],
		}
		lock.pid, _ = strconv.Atoi(fields[kind+3])
		lock.last, _ = strconv.ParseInt(fields[kind+6], 10, 64) // "EOF" for a flock
		locks = append(locks, lock)
	}
	return locks
}
