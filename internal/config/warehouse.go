package config

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sandhub/sandhub/internal/definition/fields"
	"github.com/sandhub/sandhub/internal/definition/prefix"
)

// Data is the settings for the warehouse. It has a Folder or a Prefix, or there is none.
type Data struct {
	WarehouseFolder   string
	WarehousePrefix   prefix.Prefix
	WarehouseEndpoint string // in place of the cloud's own
	WarehouseRegion   string
	WarehouseKMSKey   string

	SandboxRoleARN  string
	VendCredentials bool

	QueryRunner        string // "worker", "inprocess" or ""
	QueryPoolSize      int
	QueryTimeout       time.Duration
	QueryMemoryBytes   int64
	QueryMaxRows       int64
	QueryMaxBytes      int64
	QueryExtension     string
	QueryAllowUnsigned bool
}

// DefaultExtension is where host set-up puts DuckDB's httpfs.
const DefaultExtension = "/usr/local/lib/sandhub/httpfs.duckdb_extension"

// HasWarehouse reports whether there is anything to query.
func (d *Data) HasWarehouse() bool { return d.WarehouseFolder != "" || d.InCloud() }

// InCloud reports whether the warehouse is in an object store.
func (d *Data) InCloud() bool { return d.WarehousePrefix != prefix.Prefix{} }

func (d *Data) readData(f *file) error {
	var problems []string
	refuse := func(condition bool, format string, args ...any) {
		if condition {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	size := func(key, text, fallback string) int64 {
		parsed, err := resource.ParseQuantity(cmp.Or(strings.TrimSpace(text), fallback))
		refuse(err != nil || parsed.Value() < 1<<10, "%s %q is not a size of 1Ki or more. Write, for example, %q.", key, text, fallback)
		return parsed.Value()
	}
	var err error
	if root := strings.TrimSpace(f.Warehouse); strings.Contains(root, "://") {
		d.WarehousePrefix, err = prefix.Parse(root)
		refuse(err != nil, "warehouse %v", err)
	} else if root != "" {
		d.WarehouseFolder, err = filepath.Abs(root)
		refuse(err != nil, "warehouse: %v.", err)
	}
	d.WarehouseEndpoint = strings.TrimRight(strings.TrimSpace(f.WarehouseEndpoint), "/")
	endpoint, err := url.Parse(d.WarehouseEndpoint)
	refuse(d.WarehouseEndpoint != "" && (err != nil || endpoint.Host == "" || endpoint.User != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https")),
		`warehouse_endpoint is not an HTTP URL without a password. Write, for example, "https://minio.example.org:9000".`)
	d.WarehouseRegion, d.WarehouseKMSKey = strings.TrimSpace(f.WarehouseRegion), strings.TrimSpace(f.WarehouseKMSKey)

	d.SandboxRoleARN = strings.TrimSpace(f.SandboxRoleARN)
	d.VendCredentials = f.VendCredentials || d.SandboxRoleARN != ""
	switch inS3 := d.WarehousePrefix.Scheme() == "s3"; {
	case d.SandboxRoleARN != "" && inS3:
		_, err := d.SessionPolicy()
		refuse(err != nil, "sandbox_role_arn: %v", err)
	case d.SandboxRoleARN != "":
		refuse(true, `sandbox_role_arn needs a warehouse in S3. Write one such as "s3://acme/warehouse".`)
	case d.VendCredentials:
		refuse(inS3, "vend_credentials needs a role in S3. Write sandbox_role_arn too.")
		refuse(!d.InCloud(), "vend_credentials needs a warehouse in S3, GCS or Azure.")
	}

	d.QueryRunner = strings.ToLower(strings.TrimSpace(f.QueryRunner))
	refuse(d.QueryRunner != "" && d.QueryRunner != "worker" && d.QueryRunner != "inprocess",
		"query_runner %q does not exist. %s", f.QueryRunner, fields.Suggest(d.QueryRunner, []string{"worker", "inprocess"}))
	d.QueryPoolSize, d.QueryMaxRows = *cmp.Or(f.QueryPoolSize, new(2)), *cmp.Or(f.QueryMaxRows, new(int64(1_000_000)))
	refuse(d.QueryPoolSize < 1 || d.QueryPoolSize > 256, "query_pool_size %d is not allowed. Write 1 to 256.", d.QueryPoolSize)
	refuse(d.QueryMaxRows < 1 || d.QueryMaxRows > 1e12, "query_max_rows %d is not allowed. Write 1 or more, up to a trillion.", d.QueryMaxRows)
	d.QueryTimeout, err = fields.ParseDuration(cmp.Or(f.QueryTimeout, "300"))
	refuse(err != nil, "query_timeout %v", err)
	d.QueryMemoryBytes, d.QueryMaxBytes = size("query_memory", f.QueryMemory, "1Gi"), size("query_max_bytes", f.QueryMaxBytes, "256Mi")
	d.QueryExtension, d.QueryAllowUnsigned = cmp.Or(strings.TrimSpace(f.QueryExtension), DefaultExtension), f.QueryAllowUnsigned
	return sentences(problems)
}

// SessionPolicy is what narrows the role for each sandbox.
func (d *Data) SessionPolicy() (string, error) {
	parts := strings.Split(d.SandboxRoleARN, ":")
	if len(parts) < 6 || parts[0] != "arn" {
		return "", fmt.Errorf(`%q is not an ARN. Write, for example, "arn:aws:iam::111122223333:role/sandhub-sandbox".`, d.SandboxRoleARN)
	}
	// Other stores have partitions of their own, and still read AWS's policies.
	partition := parts[1]
	if !strings.HasPrefix(partition, "aws") {
		partition = "aws"
	}
	return d.WarehousePrefix.S3ReadPolicy(partition, d.WarehouseKMSKey)
}
