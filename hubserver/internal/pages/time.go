package pages

import (
	"fmt"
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

// minutes writes a duration as people say it.
func minutes(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h", d/time.Hour)
}

func inMinutes(seconds float64) string { return fmt.Sprintf("%.1f", seconds/60) }
