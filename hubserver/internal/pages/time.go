package pages

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func ago(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	if since := time.Since(at); since >= time.Minute {
		return minutes(since.Truncate(time.Minute)) + " ago"
	}
	return "just now"
}

// minutes writes a duration roughly.
func minutes(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h", d/time.Hour)
}

// Duration writes a limit in full, such as "2 h 30 min".
func Duration(d time.Duration) string {
	var parts []string
	for _, part := range []struct {
		count float64
		unit  string
	}{{float64(d / time.Hour), "h"}, {float64(d % time.Hour / time.Minute), "min"}, {(d % time.Minute).Seconds(), "s"}} {
		if part.count > 0 {
			parts = append(parts, strconv.FormatFloat(part.count, 'f', -1, 64)+" "+part.unit)
		}
	}
	return strings.Join(parts, " ")
}

func inMinutes(seconds float64) string { return fmt.Sprintf("%.1f", seconds/60) }
