package fields

import (
	"strconv"
	"testing"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90m", "1 H 30 m", "1.0005", "8760h", "1e3", "-1s", "NaN"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		duration, err := ParseDuration(text)
		if err != nil {
			return
		}
		// The API gives a duration back in seconds.
		for _, spelled := range []string{duration.String(), strconv.FormatFloat(duration.Seconds(), 'f', -1, 64)} {
			if again, err := ParseDuration(spelled); again != duration {
				t.Errorf("%q is %v, but %q is %v (%v)", text, duration, spelled, again, err)
			}
		}
	})
}
