package profile

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/wire"
)

func TestDeclarationsMatchTheWireTypes(t *testing.T) {
	for written, declared := range map[reflect.Type][]Field{
		reflect.TypeFor[wire.ProfileSpec](): Fields(),
		reflect.TypeFor[wire.App]():         appFields(new(wire.App), new(App)),
	} {
		var onWire, names []string
		for f := range written.Fields() {
			key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			onWire = append(onWire, strings.ToLower(key))
		}
		for _, f := range declared {
			names = append(names, strings.ReplaceAll(f.Name, "_", ""))
		}
		if !slices.Equal(onWire, names) {
			t.Errorf("%v has\n%v, but these are declared:\n%v", written, onWire, names)
		}
	}
}

// An older hub refuses a field that it does not know, even a null one.
func TestANewFieldIsNotSentWhileUnset(t *testing.T) {
	const want = `{"cpu":null,"cpuReserve":null,"memory":null,"disk":null,"pids":null,"gpu":null,"gpuType":null,"image":null,"env":null,"workDir":null,` +
		`"app":{"command":null,"port":null,"readyPath":null,"startPath":null,"stripPrefix":null},"idleTimeout":null,"maxRuntime":null,"maxLifetime":null,` +
		`"egress":null,"allowedGroups":null,"spot":null,"runtimeClass":null,"warmPoolSize":null,"shared":null,"hidden":null}`
	if got, _ := json.Marshal(wire.ProfileSpec{App: &wire.App{}}); string(got) != want {
		t.Errorf("give the new field omitempty: got %s", got)
	}
}

func TestWritingDefaultsOutChangesNoSetting(t *testing.T) {
	for _, written := range []string{`{}`, `{"cpu": 2, "app": {}}`, `{"cpu_reserve": 0.5, "max_runtime": 90, "app": {"ready_path": "/"}}`} {
		p := parse(t, written)
		explicit := string(encode(p.Explicit()))
		if again := parse(t, explicit); !slices.Equal(again.Settings(), p.Settings()) {
			t.Errorf("%s became %s", written, explicit)
		}
	}
}
