//go:build e2e

package provider_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const (
	dataRole = "sandhub_sandbox_role.data"
	hubARN   = "arn:aws:iam::123456789012:role/hub"

	// What the provider writes, in other words.
	respeltTrust = `{"Statement": [{"Sid": "", "Principal": {"AWS": ["` + hubARN + `"]}, "Action": ["sts:AssumeRole"], "Effect": "Allow"}], "Version": "2012-10-17"}`
	respeltRead  = `{"Version": "2012-10-17", "Statement": [
		{"Sid": "List", "Effect": "Allow", "Action": ["s3:listbucket"], "Resource": ["arn:aws:s3:::acme"], "Condition": {"StringLike": {"s3:prefix": ["warehouse/*"]}}},
		{"Resource": "arn:aws:s3:::acme/warehouse/*", "Action": "s3:GetObject", "Effect": "Allow"}]}`
)

func roleWith(name, warehouse, principal string) string {
	return requiredProviders + block(`resource "sandhub_sandbox_role" "data"`,
		fmt.Sprintf("name = %q; warehouse = %q; trusted_principal_arn = %q", name, warehouse, principal))
}

// byHand edits the role named data behind Terraform's back.
type byHand struct {
	t   *testing.T
	iam *iam.Client
}

func (h byHand) trust(document string) {
	_, err := h.iam.UpdateAssumeRolePolicy(h.t.Context(), &iam.UpdateAssumeRolePolicyInput{RoleName: new("data"), PolicyDocument: &document})
	must(h.t, err)
}

func (h byHand) put(name, document string) {
	_, err := h.iam.PutRolePolicy(h.t.Context(), &iam.PutRolePolicyInput{RoleName: new("data"), PolicyName: &name, PolicyDocument: &document})
	must(h.t, err)
}

func (h byHand) attach(name, document string) {
	made, err := h.iam.CreatePolicy(h.t.Context(), &iam.CreatePolicyInput{PolicyName: &name, PolicyDocument: &document})
	must(h.t, err)
	_, err = h.iam.AttachRolePolicy(h.t.Context(), &iam.AttachRolePolicyInput{RoleName: new("data"), PolicyArn: made.Policy.Arn})
	must(h.t, err)
}

// expect checks that the role trusts the hub, reads the folder, and has nothing else.
func (h byHand) expect(folder string) resource.TestCheckFunc {
	return then(func() {
		all, err := h.iam.GetAccountAuthorizationDetails(h.t.Context(), &iam.GetAccountAuthorizationDetailsInput{})
		must(h.t, err)
		role := all.RoleDetailList[0]
		if len(role.RolePolicyList) != 1 || len(role.AttachedManagedPolicies) != 0 {
			h.t.Fatalf("the role has %d inline and %d attached policies", len(role.RolePolicyList), len(role.AttachedManagedPolicies))
		}
		documents, _ := url.PathUnescape(*role.AssumeRolePolicyDocument + *role.RolePolicyList[0].PolicyDocument)
		if !says(hubARN, "s3:GetObject", "acme/"+folder+"/*", "s3:ListBucket", `"`+folder+"/*").MatchString(documents) || strings.Count(documents, "*") != 2 {
			h.t.Errorf("the role has %s", documents)
		}
	})
}

// lagBehind puts a proxy before moto, which is always consistent. It refuses the
// first call of some actions as IAM does while it lags.
func lagBehind(t *testing.T, moto string) {
	var refusals sync.Map
	for action, code := range map[string]string{
		"CreateRole": "MalformedPolicyDocument", "GetRole": "NoSuchEntity", "PutRolePolicy": "NoSuchEntity", "DeleteRole": "DeleteConflict",
	} {
		refusals.Store(action, code)
	}
	target, _ := url.Parse(moto)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		form, _ := url.ParseQuery(string(body))
		if code, first := refusals.LoadAndDelete(form.Get("Action")); first {
			http.Error(w, fmt.Sprintf("<ErrorResponse><Error><Code>%s</Code><Message>Invalid principal in policy</Message></Error></ErrorResponse>", code), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL_IAM", proxy.URL)
}

func TestASandboxRoleFromCreateToDestroy(t *testing.T) {
	moto := rig.StartMoto(t)
	settings, err := awsconfig.LoadDefaultConfig(t.Context())
	must(t, err)
	hand := byHand{t, iam.NewFromConfig(settings)}
	lagBehind(t, moto)

	declared := roleWith("data", "s3://acme/warehouse/", hubARN)
	updates := plans(plancheck.ExpectResourceAction(dataRole, plancheck.ResourceActionUpdate))
	everything := strings.Replace(respeltRead, "s3:GetObject", "s3:*", 1)
	imports := importByName(dataRole, "data")
	imports.ImportStateVerify, imports.ImportStateKind = false, resource.ImportBlockWithID // which demands an empty plan
	run(t,
		resource.TestStep{
			Config:      roleWith("data", "s3://acme", "arn:aws:iam::123456789012:root"),
			PlanOnly:    true,
			ExpectError: says(`warehouse "s3://acme" is a whole bucket`, "is not one IAM role or user"),
		},
		// Each apply is followed by a plan that must be empty.
		resource.TestStep{Config: declared, Check: resource.ComposeTestCheckFunc(
			hand.expect("warehouse"), resource.TestCheckResourceAttr(dataRole, "arn", "arn:aws:iam::123456789012:role/data"),
		)},
		resource.TestStep{Config: declared, PlanOnly: true, PreConfig: func() {
			hand.trust(respeltTrust)
			hand.put("read-warehouse", respeltRead)
		}},
		imports,
		resource.TestStep{Config: declared, ConfigPlanChecks: updates, Check: hand.expect("warehouse"), PreConfig: func() {
			hand.trust(strings.Replace(respeltTrust, hubARN, "*", 1))
			hand.put("read-warehouse", everything)
			hand.put("more", everything)
			hand.attach("attached", everything)
		}},
		resource.TestStep{
			Config:           strings.Replace(declared, "trusted_principal_arn", "kms_key_arn = \"arn:aws:kms:us-east-1:123456789012:key/1234abcd\"\ntrusted_principal_arn", 1),
			ConfigPlanChecks: updates,
		},
		resource.TestStep{Config: roleWith("data", "s3://acme/other", hubARN), ConfigPlanChecks: updates, Check: hand.expect("other")},
		resource.TestStep{
			Config:      strings.Replace(declared, `"data"`, `"twin"`, 1) + strings.TrimPrefix(roleWith("data", "s3://acme/other", hubARN), requiredProviders),
			ExpectError: says(`"data" already exists`, "terraform import"),
		},
		resource.TestStep{Config: requiredProviders, PreConfig: func() { hand.attach("in-the-way", everything) }},
	)
	if left, err := hand.iam.ListRoles(t.Context(), &iam.ListRolesInput{}); err != nil || len(left.Roles) > 0 {
		t.Errorf("after the destroy: %+v, %v", left, err)
	}
}
