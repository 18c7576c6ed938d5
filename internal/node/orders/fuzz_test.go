package orders

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

func FuzzOrders(f *testing.F) {
	f.Add(`{"milliCPU":1,"memoryBytes":1,"command":["${a}"],"env":{"A":"b"},"egress":{"networks":["10.0.0.0/8"],"hosts":[{"name":"a"}]},"resolver":"10.0.0.1"}`)
	f.Add(`{"milliCPU":0,"memoryBytes":1,"command":["a"],"unknown":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		o, err := Find([]string{Variable + "=" + base64.StdEncoding.EncodeToString([]byte(text))})
		if err != nil {
			return
		}
		encoded := o.Encode()
		again, err := Find([]string{Variable + "=" + encoded})
		if err != nil || !slices.Equal(again.Command, o.Command) || !slices.Equal(again.Environ(nil), o.Environ(nil)) ||
			!slices.Equal(again.Egress.Rules(), o.Egress.Rules()) || again.MilliCPU != o.MilliCPU || again.MemoryBytes != o.MemoryBytes {
			t.Errorf("%+v became %+v (%v)", o, again, err)
		}
		if o.MilliCPU <= 0 || o.MemoryBytes <= 0 || strings.ContainsAny(encoded, "${") {
			t.Errorf("%+v passed, as %s", o, encoded)
		}
	})
}
