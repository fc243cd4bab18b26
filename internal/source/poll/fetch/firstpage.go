package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/syncline/syncline/internal/outbound"
)

// doubtsFirst reports whether pages may count from 0, although the configuration does not say so.
func (p *pager) doubtsFirst(traits Traits) bool {
	return p.numbered && p.firstPage == 1 && !traits.ZeroIsFirst && traits.OneIsFirst < firstPageChecks
}

// skippedFirstPage asks for page 0 until it is known whether pages count from
// there, and reports whether they do.
func (r *run) skippedFirstPage(a *answer) (bool, error) {
	if a.names == nil {
		return false, nil
	}
	if traits := r.traits.get(); !r.pager.doubtsFirst(traits) {
		return traits.ZeroIsFirst, nil
	}
	zero, err := r.get(a.devices, a.window, position{})
	if err == nil && zero.rows == 0 { // That may be a passing fault.
		zero, err = r.get(a.devices, a.window, position{})
	}
	if err != nil && (r.ctx.Err() != nil || !refusesPage(err)) {
		return false, fmt.Errorf("ask for page 0, to see where pages start: %w", err)
	}
	known, unknown := 0, 0
	if err == nil {
		names, err := zero.appendNames(r.ctx, nil)
		if err != nil {
			return false, err
		}
		slices.Sort(a.names)
		for _, name := range names {
			if _, found := slices.BinarySearch(a.names, name); found {
				known++
			} else {
				unknown++
			}
		}
	}
	skipped := unknown > known
	r.traits.update(func(t *Traits) {
		if skipped {
			t.ZeroIsFirst = true
		} else if a.rows > 0 {
			t.OneIsFirst++
		}
	})
	return skipped, nil
}

// refusesPage reports whether an error may be a platform's answer to a page that it does not have.
func refusesPage(err error) bool {
	if status, ok := errors.AsType[*outbound.StatusError](err); ok {
		return status.RetryAfter == 0 && status.Status != http.StatusTooManyRequests
	}
	return !outbound.Temporary(err)
}
