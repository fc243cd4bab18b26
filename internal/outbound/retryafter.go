package outbound

import "time"

// RetryAfter returns the pause that the server asks for, or zero.
func (r *Response) RetryAfter() time.Duration { return retryAfter(r.Header, time.Now()) }
