package hubserver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
)

var bearer = []string{"Authorization", "Bearer " + hubtest.Token}

func TestTheAPINeedsTheToken(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		b := h.Join()
		for _, path := range []string{"/api/profiles", "/api/workshops/intro", "/api/sandboxes", "/metrics"} {
			b.Do("GET", path, "").Expect(t, 401)
			b.Do("GET", path, "", "Authorization", "Bearer "+hubtest.Key).Expect(t, 401)
			b.Do("GET", path, "", bearer...).Expect(t, 200)
		}
		b.Do("GET", "/metrics", "", bearer...).Expect(t, 200, `sandhub_sandboxes{state="running"} 1`)
		b.Do("GET", "/api/sandboxes", "", bearer...).Expect(t, 200, `{"items":[{`, `"drift":null`, `"idleTimeout":null`)
		b.Do("GET", "/api/openapi.json", "").Expect(t, 200, `"/api/sandboxes/{id}/restart"`, `#/components/schemas/ProfileSpec`)
	})
}

func TestTheAPIRefusesInTheWordsOfTheFile(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		_, fromFile := config.Parse("f", []byte("profile \"p\" {\nmemory = \"512m\"\ngpu = 2\ncpu_reserve = 3\n}"))
		_, fromAPI := h.API.PutProfile(t.Context(), "p", api.ProfileSpec{Memory: new("512m"), GPU: new(int64(2)), CPUReserve: new("3")})
		if fromAPI == nil || fromFile == nil || fromAPI.Error() != fromFile.Error() {
			t.Errorf("the API says %v\nthe file says %v", fromAPI, fromFile)
		}
		b := h.Browser()
		b.Do("PUT", "/api/profiles/p", `{"cpu_reserve": 1}`, bearer...).Expect(t, 422, `Write \"cpuReserve\"`)
		b.Do("PUT", "/api/profiles/p", `[`, bearer...).Expect(t, 400, "not a JSON object")
		b.Do("PUT", "/api/profiles/p", `null`, bearer...).Expect(t, 400, "not a JSON object")
		b.Do("GET", "/api/nothing", "", bearer...).Expect(t, 404, `"detail":`)
		b.Do("GET", "/api/profiles", "", bearer...).Expect(t, 200, `{"items":[]}`)

		got := b.Do("PUT", "/api/profiles/p", "\uFEFF{\"cpu\": 2}\r\n", bearer...).Expect(t, 200, `"cpu":"2"`)
		b.Do("PUT", "/api/profiles/p", got.Body, bearer...).Expect(t, 200, got.Body)
	})
}

func TestDefinitionsStayConsistent(t *testing.T) {
	inBubble(t, hubtest.Options{Config: lab}, func(t *testing.T, h *hubtest.Hub) {
		ctx := t.Context()
		refused := func(want string) func(any, error) {
			return func(_ any, err error) {
				t.Helper()
				if !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
		}
		refused("config file")(h.API.PutProfile(ctx, "lab", api.ProfileSpec{}))
		refused("config file")(nil, h.API.DeleteWorkshop(ctx, "intro"))
		refused(`"lap" does not exist. Write "lab"`)(h.API.PutWorkshop(ctx, "w", api.WorkshopSpec{Profiles: []string{"lap"}}))
		refused(`also the key of workshop "intro"`)(h.API.PutWorkshop(ctx, "w", api.WorkshopSpec{Profiles: []string{"lab"}, Key: new("TEST-key")}))

		refused("<nil>")(h.API.PutProfile(ctx, "p", api.ProfileSpec{}))
		first, _ := h.API.PutWorkshop(ctx, "w", api.WorkshopSpec{Profiles: []string{"p"}})
		h.Restart()
		second, _ := h.API.PutWorkshop(ctx, "w", api.WorkshopSpec{Profiles: []string{"p"}})
		if len(*first.Key) < 12 || *first.Key != *second.Key {
			t.Errorf("the keys are %q and %q", *first.Key, *second.Key)
		}
		refused(`offered by workshop "w"`)(nil, h.API.DeleteProfile(ctx, "p"))

		b := h.Browser()
		b.Login(*first.Key).Expect(t, 200, "Terminal")
		refused("<nil>")(nil, h.API.DeleteWorkshop(ctx, "w"))
		expectRunning(t, h, 0)
		b.Do("GET", b.Prefix, "").Expect(t, 401)
		refused("<nil>")(nil, h.API.DeleteProfile(ctx, "p"))
		if _, err := h.API.Profile(ctx, "p"); !api.IsNotFound(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestABodyEndsWithItsJSON(t *testing.T) {
	inBubble(t, hubtest.Options{}, func(t *testing.T, h *hubtest.Hub) {
		for _, body := range []string{`{} {}`, `{"metadata": {}}}, "profile": "large"}`, `{}]`} {
			h.Browser().Do("PUT", "/api/compute/notebooks/a", body, bearer...).Expect(t, 400, "goes on after its end")
		}
		h.Browser().Do("PUT", "/api/compute/notebooks/a", "\uFEFF{}\r\n", bearer...).Expect(t, 200)
	})
}
