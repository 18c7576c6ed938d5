package cloud

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"golang.org/x/oauth2"

	"github.com/sandhub/sandhub/internal/config"
)

func settings(t *testing.T, file string) *config.Data {
	t.Helper()
	cfg, err := config.Parse("test.hcl", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return &cfg.Data
}

func TestAWSIsAskedForFifteenMinutesInTheUsersName(t *testing.T) {
	var asked url.Values
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		asked = r.PostForm
		w.WriteHeader(http.StatusForbidden)
	}))
	defer sts.Close()
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_PROFILE": ""} {
		t.Setenv(name, value)
	}
	store := New(settings(t, fmt.Sprintf(`warehouse = "s3://acme/w"
		warehouse_endpoint    = %q
		sandbox_role_arn      = "arn:aws-cn:iam::1:role/r"
		warehouse_kms_key_arn = "arn:aws-cn:kms:cn-north-1:1:key/k"`, sts.URL)))
	if got, err := store.Vend(t.Context(), "ada@example.org"); got != nil || err == nil {
		t.Errorf("a refusal gave %v, %v", got, err)
	}
	if asked.Get("RoleSessionName") != "ada@example.org" || asked.Get("DurationSeconds") != "900" ||
		!strings.Contains(asked.Get("Policy"), `"arn:aws-cn:s3:::acme/w/*"`) || !strings.Contains(asked.Get("Policy"), "kms:Decrypt") {
		t.Errorf("it asked for %v", asked)
	}
	seen := map[string]bool{}
	for _, user := range []string{"a", "zoé", "zoë", strings.Repeat("x", 99), strings.Repeat("x", 100)} {
		name := sessionName(user)
		if seen[name] || len(name) < 2 || len(name) > 64 || notInSessionNames.MatchString(name) {
			t.Errorf("%q became %q", user, name)
		}
		seen[name] = true
	}
}

// everyHost sends a client's requests to one server, whatever their host.
type everyHost struct{ *httptest.Server }

func (s everyHost) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Host, r.URL.Scheme, r.URL.Host = r.URL.Host, "http", s.Listener.Addr().String()
	return s.Client().Transport.RoundTrip(r)
}

// The server follows OAuth's refresh grant, and Google's form of RFC 8693.
func TestGCSDownscopesAFreshTokenAndTellsItsTrueEnd(t *testing.T) {
	minted := 0
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.PostFormValue("grant_type") == "refresh_token" {
			minted++
			_, _ = fmt.Fprintf(w, `{"access_token": "wide-%d", "expires_in": 3600}`, minted)
			return
		}
		var options struct {
			AccessBoundary struct {
				AccessBoundaryRules []struct {
					AvailableResource     string
					AvailablePermissions  []string
					AvailabilityCondition struct{ Expression string }
				}
			}
		}
		_ = json.Unmarshal([]byte(r.PostFormValue("options")), &options)
		const accessToken = "urn:ietf:params:oauth:token-type:access_token"
		got := fmt.Sprintln(r.Host+r.URL.Path, r.PostFormValue("grant_type"), r.PostFormValue("subject_token_type"), r.PostFormValue("requested_token_type"), options.AccessBoundary.AccessBoundaryRules)
		want := fmt.Sprintln("sts.googleapis.com/v1/token urn:ietf:params:oauth:grant-type:token-exchange", accessToken, accessToken,
			`[{//storage.googleapis.com/projects/_/buckets/acme [inRole:roles/storage.objectViewer] {resource.name.startsWith("projects/_/buckets/acme/objects/w\"/")`,
			`|| api.getAttribute("storage.googleapis.com/objectListPrefix", "").startsWith("w\"/")}}]`)
		if got != want {
			t.Errorf("got  %swant %s", got, want)
		}
		_, _ = fmt.Fprintf(w, `{"access_token": %q}`, strings.Replace(r.PostFormValue("subject_token"), "wide", "narrow", 1))
	}))
	defer google.Close()
	key := filepath.Join(t.TempDir(), "key.json")
	_ = os.WriteFile(key, []byte(`{"type": "authorized_user", "refresh_token": "r"}`), 0o600)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", key)
	ctx := context.WithValue(t.Context(), oauth2.HTTPClient, &http.Client{Transport: everyHost{google}})
	store := New(settings(t, `warehouse = "gs://acme/w\""`))
	for _, want := range []string{"narrow-1", "narrow-2"} {
		got, err := store.Vend(ctx, "ada")
		if err != nil || got.AccessToken != want || time.Until(got.Expires) < 59*time.Minute || strings.Contains(fmt.Sprintf("%s", got.Files), "wide") {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

type hubsIdentity struct{}

func (hubsIdentity) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "the-hub", ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// The server follows Get User Delegation Key, and the signature is checked as the service would.
func TestAzureSignsOneDirectoryWithinItsKeysLife(t *testing.T) {
	var life struct{ Start, Expiry string }
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if q := r.URL.Query(); r.Method+r.Host != "POSTacme.blob.core.windows.net" || q.Get("restype") != "service" || q.Get("comp") != "userdelegationkey" ||
			r.Header.Get("Authorization") != "Bearer the-hub" || xml.NewDecoder(r.Body).Decode(&life) != nil {
			t.Errorf("got %s %s", r.Method, r.URL)
		}
		_, _ = fmt.Fprintf(w, `<UserDelegationKey><SignedOid>oid</SignedOid><SignedTid>tid</SignedTid><SignedStart>%s</SignedStart><SignedExpiry>%s</SignedExpiry>
			<SignedService>b</SignedService><SignedVersion>2021-08-06</SignedVersion><Value>a2V5</Value></UserDelegationKey>`, life.Start, life.Expiry)
	}))
	defer service.Close()
	store := newAzure(settings(t, `warehouse = "abfss://data@acme.dfs.core.windows.net/a/b/"`))
	store.identity, store.options.Transport = func() (azcore.TokenCredential, error) { return hubsIdentity{}, nil }, &http.Client{Transport: everyHost{service}}
	got, err := store.Vend(t.Context(), "ada")
	if err != nil {
		t.Fatal(err)
	}
	sas, _ := url.ParseQuery(string(got.Files["azure.sas"]))
	signs := func(resource string) bool {
		var lines []string
		for _, name := range strings.Split("sp st se resource skoid sktid skt ske sks skv saoid suoid scid skdutid sduoid sip spr sv sr snapshot ses rscc rscd rsce rscl rsct", " ") {
			lines = append(lines, map[bool]string{true: resource, false: sas.Get(name)}[name == "resource"])
		}
		mac := hmac.New(sha256.New, []byte("key"))
		mac.Write([]byte(strings.Join(lines, "\n")))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sas.Get("sig")
	}
	if !signs("/blob/acme/data/a/b") || signs("/blob/acme/data") || sas.Get("sr")+sas.Get("sdd")+sas.Get("sp")+sas.Get("spr") != "d2rlhttps" {
		t.Errorf("got %v", sas)
	}
	if life.Start >= sas.Get("st") || life.Expiry <= sas.Get("se") || sas.Get("se") != got.Expires.Format(time.RFC3339) || time.Until(got.Expires) > Life {
		t.Errorf("the key lasts %v, and the SAS is %v", life, sas)
	}
	if got, err := newAzure(&config.Data{}).Vend(t.Context(), "ada"); err == nil {
		t.Errorf("with no directory it gave %v", got)
	}
}
