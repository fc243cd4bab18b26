package timetext

import "time"

// EarliestClock is the time before which a clock counts as not yet set.
var EarliestClock = time.Date(1990, time.January, 1, 0, 0, 0, 0, time.UTC)
