//go:build e2e

package rig

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// debianImage is moto's only image, as modules/aws-hub looks for it.
const debianImage = `[{
	"ami_id": "ami-0deb1a13", "name": "debian-13-amd64-20260101-1", "owner_id": "136693071363", "architecture": "x86_64",
	"state": "available", "public": true, "root_device_type": "ebs", "root_device_name": "/dev/xvda", "virtualization_type": "hvm"
}]`

// tool returns the path of something that scripts/install-tools fetched.
func tool(relative string) string {
	return filepath.Join(cmp.Or(os.Getenv("TESTBED_TOOLS"), "/var/tmp/sandhub-tools"), relative)
}

// StartMoto starts a simulator of AWS and returns its URL. For the rest of the
// test, this process and its children know no other AWS.
func StartMoto(t testing.TB) string {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // has it restored afterwards
			_ = os.Unsetenv(name)
		}
	}
	address := FreeAddress(t)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": "http://" + address, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true", "CHECKPOINT_DISABLE": "1",
	} {
		t.Setenv(name, value)
	}
	images := "MOTO_AMIS_PATH=" + WriteFile(t, "images.json", debianImage)
	Start(t, []string{images}, tool("moto/bin/moto_server"), "--host", "127.0.0.1", "--port", Port(address)).AwaitOutput("Running on")
	return "http://" + address
}
