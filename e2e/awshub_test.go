//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandhub/sandhub/internal/definition/prefix"
	"github.com/sandhub/sandhub/internal/testkit/hubtest"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const (
	hubInstance = `module.hub.aws_instance.machine["hub"]`
	kmsKey      = "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"
)

// allButTheHosts returns a -target for every resource of modules/aws-hub except
// sandhub_host, for which moto's instances have no sshd.
func allButTheHosts(t *testing.T) (targets []string) {
	files, _ := filepath.Glob(rig.Path("modules/aws-hub/*.tf"))
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range regexp.MustCompile(`(?m)^resource "(\w+)" "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
			if found[1] != "sandhub_host" {
				targets = append(targets, "-target=module.hub."+found[1]+"."+found[2])
			}
		}
	}
	return targets
}

func createZone(t *testing.T, moto, name string) {
	req, _ := http.NewRequest(http.MethodPost, moto+"/2013-04-01/hostedzone", strings.NewReader(
		`<CreateHostedZoneRequest xmlns="https://route53.amazonaws.com/doc/2013-04-01/"><Name>`+name+"</Name><CallerReference>test</CallerReference></CreateHostedZoneRequest>"))
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/route53/aws4_request") // tells moto the service
	resp, err := http.DefaultClient.Do(req)
	if err != nil || resp.StatusCode != http.StatusCreated {
		t.Fatalf("got %+v, %v", resp, err)
	}
	_ = resp.Body.Close()
}

// An awsObject has the attributes that the test looks at, of any type of resource.
type awsObject struct {
	ID, ARN, Policy string
	Principal       string `json:"trusted_principal_arn"`
	KMSKey          string `json:"kms_key_arn"`
	UserData        string `json:"user_data"`
	Port            int    `json:"from_port"`
	CIDR            string `json:"cidr_ipv4"`
	Instance        string `json:"instance_id"`
	Volume          string `json:"volume_id"`
	MetadataOptions []struct {
		Tokens string `json:"http_tokens"`
		Hops   int    `json:"http_put_response_hop_limit"`
	} `json:"metadata_options"`
}

// readAWSState returns what the providers read back from moto, by type.
func readAWSState(t *testing.T, terraform rig.Terraform) map[string][]awsObject {
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct{ Attributes awsObject }
		}
	}
	content, err := os.ReadFile(filepath.Join(terraform.Dir, "terraform.tfstate"))
	if err := errors.Join(err, json.Unmarshal(content, &state)); err != nil {
		t.Fatal(err)
	}
	objects := map[string][]awsObject{}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			objects[resource.Type] = append(objects[resource.Type], instance.Attributes)
		}
	}
	return objects
}

func TestTheAWSExampleAgainstMoto(t *testing.T) {
	createZone(t, rig.StartMoto(t), "example.org")
	for name, value := range map[string]string{
		"zone": "example.org", "availability_zone": "us-east-1a", "ssh_cidr": "203.0.113.7/32", "api_token": hubtest.Token + "-long-enough",
		"admin_key": "an admin's key", "nodes": `{ second = "c5.metal" }`, "warehouse": "s3://acme/warehouse/", "warehouse_kms_key_arn": kmsKey,
	} {
		t.Setenv("TF_VAR_"+name, value)
	}
	terraform := rig.NewTerraformWithModules(t, "", rig.Path("examples/aws"))
	apply := append([]string{"apply", "-auto-approve"}, allButTheHosts(t)...)
	terraform.Run(apply...)

	// What is left is what needs SSH, and the one setting that moto does not store.
	plan := terraform.Run("plan")
	var changes []string
	for _, found := range regexp.MustCompile(`# (module\.[^#]+?) (?:will|must) be (\w+)`).FindAllStringSubmatch(plan, -1) {
		changes = append(changes, found[1]+" "+found[2])
	}
	if !slices.Equal(changes, []string{
		hubInstance + " updated", "module.hub.sandhub_host.hub created", `module.hub.sandhub_host.node["second"] created`,
		"module.workshop.sandhub_profile.this created", "module.workshop.sandhub_workshop.this created",
	}) || !strings.Contains(plan, `+ cpu_options { + nested_virtualization = "enabled" }`) {
		t.Errorf("the second plan has %q: %s", changes, plan)
	}

	made := readAWSState(t, terraform)
	for _, instance := range made["aws_instance"] {
		if imds := instance.MetadataOptions[0]; imds.Tokens != "required" || imds.Hops != 1 {
			t.Errorf("%s has %+v", instance.ID, imds)
		}
		key := regexp.MustCompile(`"ed25519_public": (".+")`).FindStringSubmatch(instance.UserData)
		if key == nil || !strings.Contains(plan, "host_key = "+key[1]) {
			t.Errorf("no sandhub_host pins the key that %s boots with", instance.ID)
		}
	}
	var open []string
	for _, rule := range made["aws_vpc_security_group_ingress_rule"] {
		open = append(open, fmt.Sprint(rule.Port, " ", cmp.Or(rule.CIDR, "cluster")))
	}
	slices.Sort(open)
	if want := []string{"22 203.0.113.7/32", "443 0.0.0.0/0", "4647 cluster", "7443 cluster", "80 0.0.0.0/0", "8443 0.0.0.0/0"}; !slices.Equal(slices.Compact(open), want) {
		t.Errorf("open are %q, want %q", open, want)
	}
	if role := made["sandhub_sandbox_role"][0]; role.Principal != made["aws_iam_role"][0].ARN || !strings.Contains(made["aws_iam_role_policy"][0].Policy, role.ARN) {
		t.Errorf("the hub cannot assume %+v", role)
	}
	// The module writes the hub's policy by itself, and must arrive at the sandboxes' one.
	folder, _ := prefix.Parse("s3://acme/warehouse")
	policy, _ := folder.S3ReadPolicy("aws", kmsKey)
	var got, want any
	role, reads := made["sandhub_sandbox_role"][0], made["aws_iam_role_policy"][1].Policy
	if json.Unmarshal([]byte(reads), &got) != nil || json.Unmarshal([]byte(policy), &want) != nil || !reflect.DeepEqual(got, want) || role.KMSKey != kmsKey {
		t.Errorf("the hub may %s, want %s; sandboxes have the key %q", reads, policy, role.KMSKey)
	}
	expectText(t, plan, `sandbox_role_arn = "`+role.ARN, `warehouse = "s3://acme/warehouse/"`, `warehouse_kms_key_arn = "`+kmsKey, `warehouse_region = "us-east-1"`)

	if os.Getenv("SLOW") == "" {
		t.Log("Set SLOW=1 to replace the instance and destroy too. The AWS provider's pauses make that take minutes.")
		return
	}
	terraform.Refused("has no KVM", "plan", "-var", `nodes={ second = "m7i.large" }`)
	terraform.Run(append(apply, "-replace="+hubInstance)...)
	before, after := made["aws_volume_attachment"][0], readAWSState(t, terraform)["aws_volume_attachment"][0]
	if after.Instance == before.Instance || after.Volume != before.Volume {
		t.Errorf("the data volume did not outlive the instance: %+v became %+v", before, after)
	}
	terraform.Run("destroy", "-auto-approve")
}
