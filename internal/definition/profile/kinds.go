package profile

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandhub/sandhub/internal/definition/egress"
	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/wire"
)

// A kind is how one field of one profile behaves. As in package flag, each function
// below makes one from pointers: to the field as written, and to its value.
type kind struct {
	typ    Type
	nested []Field

	read     func(r *fields.Reader, field string) // validates, and sets what is written
	load     func()                               // works the value out; nil if what is written serves
	settings func(field string) []Setting
	explicit func() json.RawMessage
}

// A reader validates one field, and returns nil if that is unset or refused.
type reader[Written any] = func(r *fields.Reader, field string) Written

// A scalar describes a kind with one value, which is zero while it is unset and has no fallback.
type scalar[Written any, Value comparable] struct {
	typ      Type
	read     reader[*Written]
	convert  func(Written) Value
	format   func(Value) string // versions hash this, so it never changes
	fallback Value
}

func (s scalar[Written, Value]) at(written **Written, value *Value) kind {
	var unset Value
	return kind{
		typ:  s.typ,
		read: func(r *fields.Reader, field string) { *written = s.read(r, field) },
		load: func() {
			if *value = s.fallback; *written != nil {
				*value = s.convert(**written)
			}
		},
		settings: func(field string) []Setting {
			return []Setting{{Field: field, Value: when(*value != unset, s.format(*value)), Default: *value == s.fallback}}
		},
		explicit: func() json.RawMessage {
			switch {
			case s.typ != Text:
				return encode(*value)
			case *value == unset:
				return null
			}
			return encode(s.format(*value))
		},
	}
}

func text(written **string, value *string, read reader[*string]) kind {
	return scalar[string, string]{typ: Text, read: read, convert: same[string], format: same[string]}.at(written, value)
}

func choice(written **string, value *string, choices []string) kind {
	return text(written, value, func(r *fields.Reader, field string) *string { return r.Choice(field, choices...) })
}

func boolean(written **bool, value *bool) kind {
	return scalar[bool, bool]{typ: Bool, read: (*fields.Reader).Bool, convert: same[bool], format: strconv.FormatBool}.at(written, value)
}

func integer[Value int | int64](written **int64, value *Value, read reader[*int64], fallback Value) kind {
	return scalar[int64, Value]{
		typ: Number, read: read, fallback: fallback,
		convert: func(n int64) Value { return Value(n) },
		format:  func(n Value) string { return strconv.FormatInt(int64(n), 10) },
	}.at(written, value)
}

func between(least, most int64) reader[*int64] {
	return func(r *fields.Reader, field string) *int64 { return r.Int(field, least, most) }
}

func duration(written **float64, value *time.Duration) kind {
	convert := func(seconds float64) time.Duration { return time.Duration(math.Round(seconds*1000)) * time.Millisecond }
	return scalar[float64, time.Duration]{typ: Text, read: (*fields.Reader).Seconds, convert: convert, format: formatDuration}.at(written, value)
}

func size(written **string, bytes *int64, fallback int64) kind {
	return scalar[string, int64]{typ: Text, read: readSize, convert: bytesIn, format: formatSize, fallback: fallback}.at(written, bytes)
}

func bandwidth(written **string, bytes *int64, least int64) kind {
	read := func(r *fields.Reader, field string) *string { return readBandwidth(r, field, least) }
	return scalar[string, int64]{typ: Text, read: read, convert: bytesIn, format: formatBandwidth}.at(written, bytes)
}

func cores(written **string, milli *int64, fallback int64) kind {
	return scalar[string, int64]{typ: Text, read: readCPU, convert: milliIn, format: formatCPU, fallback: fallback}.at(written, milli)
}

// reservedCores defaults to the cap, which must be declared before it.
func reservedCores(written **string, milli, capMilli *int64) kind {
	k := cores(written, milli, *capMilli)
	k.load = func() { cores(written, milli, *capMilli).load() }
	k.settings = func(field string) []Setting { return setting(field, when(*milli != *capMilli, formatCPU(*milli)), "") }
	return k
}

// image versions the short form of a reference, and otherwise keeps it as written.
func image(written **string, value *string) kind {
	k := text(written, value, readImage)
	k.settings = func(field string) []Setting { return setting(field, formatImage(*value), "") }
	return k
}

// appPath leaves the leading slash out of the value.
func appPath(written **string, value *string) kind {
	k := scalar[string, string]{
		typ: Text, read: readPath,
		convert: func(path string) string { return strings.TrimPrefix(path, "/") },
		format:  func(path string) string { return "/" + path },
	}.at(written, value)
	k.explicit = func() json.RawMessage { return encode("/" + *value) }
	return k
}

// optionalAppPath tells "/" from no path at all.
func optionalAppPath(written **string, value *string, isSet *bool) kind {
	path := appPath(written, value)
	k := path
	k.load = func() { path.load(); *isSet = *written != nil }
	k.settings = func(field string) []Setting { return setting(field, when(*isSet, "/"+*value), "") }
	k.explicit = func() json.RawMessage { return encode(*written) }
	return k
}

// set is a list whose order does not matter.
func set(written *[]string, read reader[[]string]) kind {
	return kind{
		typ:      List,
		read:     func(r *fields.Reader, field string) { *written = read(r, field) },
		settings: func(field string) []Setting { return setting(field, formatSet(*written), "") },
		explicit: func() json.RawMessage { return encode(append([]string{}, *written...)) },
	}
}

func words(example string) reader[[]string] {
	return func(r *fields.Reader, field string) []string { return r.Words(field, example) }
}

func command(written, value *[]string) kind {
	k := set(written, readCommand)
	k.load = func() { *value = *written }
	k.settings = func(field string) []Setting { return setting(field, formatCommand(*value), "") }
	return k
}

func egressRules(written *[]string, policy *egress.Policy) kind {
	const fallback = "none"
	k := set(written, readEgress)
	k.load = func() { *policy, _ = egress.Parse(*written) }
	k.settings = func(field string) []Setting { return setting(field, formatSet(policy.Rules()), fallback) }
	k.explicit = func() json.RawMessage {
		if len(*written) == 0 {
			return encode([]string{fallback})
		}
		return encode(*written)
	}
	return k
}

// variables has a setting for each variable.
func variables(written *map[string]string) kind {
	return kind{
		typ:  Map,
		read: func(r *fields.Reader, field string) { *written = readEnv(r, field) },
		settings: func(field string) (all []Setting) {
			for _, name := range slices.Sorted(maps.Keys(*written)) {
				all = append(all, Setting{Field: field + "." + name, Value: quote((*written)[name])})
			}
			return all
		},
		explicit: func() json.RawMessage {
			if *written == nil {
				return json.RawMessage("{}")
			}
			return encode(*written)
		},
	}
}

func webApp(written **wire.App, value **App) kind {
	return kind{
		typ:    Object,
		nested: appFields(new(wire.App), new(App)),
		read: func(r *fields.Reader, field string) {
			r.Object(field, `{ command = ["serve", "--port", "{port}"] }`, func(r *fields.Reader) {
				*written = new(wire.App)
				readAll(r, appFields(*written, new(App)))
			})
		},
		load: func() {
			if *written != nil {
				*value = new(App)
				loadAll(appFields(*written, *value))
			}
		},
		settings: func(field string) []Setting {
			all := setting(field, when(*written != nil, "web app"), "terminal")
			if *written != nil {
				all = append(all, settingsOfAll(field+".", appFields(*written, *value))...)
			}
			return all
		},
		explicit: func() json.RawMessage {
			if *written == nil {
				return null
			}
			return encode(explicitAll(appFields(*written, *value)))
		},
	}
}

func setting(field, value, fallback string) []Setting {
	return []Setting{{Field: field, Value: cmp.Or(value, fallback), Default: value == "" || value == fallback}}
}

var null = json.RawMessage("null")

// encode is for text, whole numbers and bools, and lists and maps of them, which cannot fail.
func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func same[T any](value T) T { return value }
