//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/testkit/rig"
)

const minioAt = "10.81.0.2:9000"

// startMinIO has the bucket acme hold the warehouse, and gives this test's programs its root's keys.
func startMinIO(t *testing.T) *rig.Process {
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "the-hub", "AWS_SECRET_ACCESS_KEY": "the-hubs-secret"} {
		t.Setenv(name, value)
	}
	minio := rig.Start(t, []string{"MINIO_ROOT_USER=the-hub", "MINIO_ROOT_PASSWORD=the-hubs-secret", "MINIO_UPDATE=off", "MINIO_BROWSER=off", "HOME=" + t.TempDir()},
		"nsenter", "--net=/run/netns/"+rig.Outside(t), rig.DuckDB+"/bin/minio", "server", "--quiet", "--address", minioAt, t.TempDir())
	rig.Eventually(t, func() error {
		conn, err := net.Dial("tcp", minioAt)
		if err == nil {
			_ = conn.Close()
		}
		return err
	})
	rig.Run(t, "env", "-C", newWarehouse(t), rig.Python+"/bin/python", "-c", `import boto3, botocore.config, pathlib, sys
s3 = boto3.client("s3", endpoint_url=sys.argv[1], config=botocore.config.Config(retries={"max_attempts": 10}))
s3.create_bucket(Bucket="acme")
for file in filter(pathlib.Path.is_file, pathlib.Path().glob("warehouse*/**/*")): s3.put_object(Bucket="acme", Key=str(file), Body=file.read_bytes())`, "http://"+minioAt)
	return minio
}

const tryS3 = `
import boto3, botocore
s3 = globals().get("s3") or boto3.client("s3")
def tries(call, **arguments):
    try: return bool(call(Bucket="acme", **arguments))
    except botocore.exceptions.ClientError as refusal: return refusal.response["Error"]["Code"]
print(tries(s3.get_object, Key="warehouse/Orders.parquet"), tries(s3.list_objects_v2, Prefix="warehouse/"),
    tries(s3.get_object, Key="warehouse-private/secret.csv"), tries(s3.list_objects_v2, Prefix="warehouse"), tries(s3.put_object, Key="warehouse/new"))`

func TestASandboxReadsItsPrefixInMinIOAndNoMore(t *testing.T) {
	minio := startMinIO(t)
	image := rig.PythonImage(t)
	t.Setenv("LD_LIBRARY_PATH", rig.DuckDB+"/lib") // for conda-forge's httpfs
	hub := rig.OnNomad(t, fmt.Sprintf(`
		default_image        = %q
		warehouse            = "s3://acme/warehouse"
		warehouse_endpoint   = "http://%s"
		sandbox_role_arn     = "arn:aws:iam::111122223333:role/any"
		query_extension      = %q
		query_allow_unsigned = true
		default_profile      = "direct"
		profile "direct" {
		  cpu_reserve    = "100m"
		  egress         = ["10.81.0.2"]
		  warm_pool_size = 1
		}
		profile "closed" { cpu_reserve = "100m" }
		profile "pad" {
		  cpu_reserve = "100m"
		  egress      = ["10.81.0.2"]
		  shared      = true
		}`, image, minioAt, rig.HTTPFS))
	t.Setenv("LD_LIBRARY_PATH", "")
	ctx, ada := t.Context(), hub.User("ada")
	expectTables(t, ada)
	expectText(t, rows(t, ada, "FROM 's3://acme/warehouse-private/secret.csv'")+rows(t, ada, "FROM 'http://"+minioAt+"/acme/x.csv'"), "Permission Error")
	held := func(id string) string {
		return rig.Run(t, "docker", "exec", rig.Container(t, id), "sh", "-c", "cat /tmp/.sandhub/aws.json 2>/dev/null || true")
	}
	pooled := hub.AwaitPool(1)[0].ID
	if held(pooled) != "" {
		t.Error("a pooled kernel has a credential")
	}

	const narrow = "True True AccessDenied AccessDenied AccessDenied"
	expectText(t, rig.Cell(t, ada, "a", tryS3), narrow)
	const keyInUse = "print(s3._request_signer._credentials.access_key)"
	n, first := notebook(t, ada, "a", api.NotebookSpec{}), rig.Cell(t, ada, "a", keyInUse)
	if _, err := hub.API.RenewCredential(ctx, pooled); err != nil || n.Sandbox != pooled || n.Credential.ExpiresAt == nil {
		t.Fatalf("got %+v, %v", n, err)
	}
	expectText(t, rig.Cell(t, ada, "a", tryS3), narrow)
	if renewed := rig.Cell(t, ada, "a", keyInUse); renewed == first || !strings.Contains(held(pooled), renewed) {
		t.Errorf("the same client went from the key %s to %s", first, renewed)
	}
	// The control: with the hub's own keys, the same probe gets everything.
	expectText(t, rig.Run(t, "env", "AWS_ENDPOINT_URL=http://"+minioAt, rig.Python+"/bin/python", "-c", tryS3), "True True True True True")

	// The image has no DuckDB, so the sandbox's secret is tried in the one outside.
	home := t.TempDir()
	rig.Run(t, "sh", "-ec", `docker exec "$0" tar -C /home/sandbox -c .duckdb | tar -C "$1" -x`, rig.Container(t, pooled), home)
	expectText(t, rig.PlainDuckDB(t, home, "SELECT count(*) FROM 's3://acme/warehouse/Orders.parquet'"), "5000")

	for _, name := range []string{"closed", "pad"} {
		notebook(t, ada, name, api.NotebookSpec{Profile: &name})
		expectText(t, rig.Cell(t, ada, name, `sql("FROM visits").shape`), "(10, 2)")
		if n := notebook(t, ada, name, api.NotebookSpec{}); held(n.Sandbox) != "" || n.Credential != nil {
			t.Errorf("the kernel of %s has a credential", name)
		} else if name == "closed" {
			expectText(t, fmt.Sprint(n.Profile.Notes), "does not list "+minioAt)
		}
	}

	kept := held(pooled)
	minio.Stop(syscall.SIGKILL)
	_, _ = hub.API.RenewCredential(ctx, pooled)
	expectText(t, rig.Cell(t, ada, "a", "1"), "could not be given a fresh credential")
	if held(pooled) != kept || strings.Contains(rig.Cell(t, ada, "a", "import os; dict(os.environ)"), os.Getenv("AWS_SECRET_ACCESS_KEY")) {
		t.Error("after a failure, the sandbox has something else")
	}
}
