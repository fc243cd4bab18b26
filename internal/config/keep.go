package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Keep is how much of a collection a node keeps: an age such as 30d, or a size such as 500MB.
type Keep struct {
	Age  time.Duration
	Size Size
}

// IsZero reports whether everything is kept.
func (k Keep) IsZero() bool { return k == Keep{} }

func (k Keep) String() string {
	switch {
	case k.Size == 0:
		return Duration(k.Age).String()
	case k.Size%1000 == 0:
		return humanize.Bytes(uint64(k.Size))
	}
	return k.Size.String()
}

// UnmarshalText implements encoding.TextUnmarshaler. It guesses nothing, since
// a wrong guess would drop data.
func (k *Keep) UnmarshalText(raw []byte) error {
	text := strings.TrimSpace(string(raw))
	if number, found := strings.CutSuffix(text, "M"); found {
		return fmt.Errorf(
			"%.40q could be minutes, months or megabytes: write %.40smin, a number of days such as 30d, or %.40[2]sMB",
			text, number,
		)
	}
	*k = Keep{}
	if age, err := ParseDuration(text); err == nil {
		k.Age = age
	} else if strings.TrimRight(text, "0123456789.") == text && k.Size.UnmarshalText([]byte(text)) != nil {
		k.Size = 0
	}
	if k.IsZero() {
		return fmt.Errorf(
			"%.40q is neither an age such as 30d nor a size such as 500MB; leave it out to keep everything", text,
		)
	}
	return nil
}
