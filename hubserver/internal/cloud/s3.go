package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/sandhub/sandhub/internal/config"
)

type s3 struct {
	*config.Data
	identity func() (aws.Config, error)
}

func newS3(cfg *config.Data) *s3 {
	return &s3{cfg, sync.OnceValues(func() (aws.Config, error) {
		return awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRegion(cfg.WarehouseRegion), awsconfig.WithDefaultRegion("us-east-1"))
	})}
}

func (s *s3) region() string {
	identity, _ := s.identity()
	return identity.Region
}

// endpoint is empty for AWS's own.
func (s *s3) endpoint() string {
	identity, _ := s.identity()
	return cmp.Or(s.WarehouseEndpoint, strings.TrimRight(aws.ToString(identity.BaseEndpoint), "/"))
}

func (s *s3) awsHost() string {
	if strings.HasPrefix(s.region(), "cn-") {
		return "s3." + s.region() + ".amazonaws.com.cn"
	}
	return "s3." + s.region() + ".amazonaws.com"
}

func (s *s3) Address() string {
	return cmp.Or(s.endpoint(), "https://"+s.WarehousePrefix.Bucket()+"."+s.awsHost())
}

func (s *s3) BucketURL() string {
	return cmp.Or(s.endpoint(), "https://"+s.awsHost()) + "/" + s.WarehousePrefix.Bucket()
}

func (s *s3) Authorize(req *http.Request) error {
	identity, err := s.identity()
	if err != nil {
		return err
	}
	keys, err := identity.Credentials.Retrieve(req.Context())
	if err != nil {
		return err
	}
	noBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	req.Header.Set("X-Amz-Content-Sha256", noBody)
	return v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }).
		SignHTTP(req.Context(), keys, req, noBody, "s3", identity.Region, time.Now())
}

var notInSessionNames = regexp.MustCompile(`[^\w+=,.@-]`)

// sessionName is what CloudTrail shows. One that has to be altered gets a digest, to stay one user's.
func sessionName(user string) string {
	name := notInSessionNames.ReplaceAllString(user, "_")
	if name == user && len(name) >= 2 && len(name) <= 64 {
		return name
	}
	return fmt.Sprintf("%.51s=%.6x", name, sha256.Sum256([]byte(user)))
}

func (s *s3) Vend(ctx context.Context, user string) (*Credential, error) {
	identity, err := s.identity()
	if err != nil {
		return nil, err
	}
	policy, err := s.SessionPolicy()
	if err != nil {
		return nil, err
	}
	if s.WarehouseEndpoint != "" {
		identity.BaseEndpoint = &s.WarehouseEndpoint
	}
	assumed, err := sts.NewFromConfig(identity).AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: &s.SandboxRoleARN, RoleSessionName: new(sessionName(user)), Policy: &policy, DurationSeconds: new(int32(Life.Seconds())),
	})
	if err != nil {
		return nil, err
	} else if assumed.Credentials == nil || assumed.Credentials.Expiration == nil {
		return nil, fmt.Errorf("STS gave no credential for %s", s.SandboxRoleARN)
	}
	keys := assumed.Credentials
	forProcess, _ := json.Marshal(struct {
		Version         int
		AccessKeyID     *string `json:"AccessKeyId"`
		SecretAccessKey *string
		SessionToken    *string
		Expiration      time.Time
	}{1, keys.AccessKeyId, keys.SecretAccessKey, keys.SessionToken, *keys.Expiration})

	// The SDKs run this again as a credential nears its end, which they do not for one in a file or a variable.
	profile := "[default]\nregion = " + s.region() + "\n" + `credential_process = sh -c 'cat "$SANDHUB_CREDENTIALS/aws.json"'` + "\n"
	secret := map[string]string{
		"key_id": aws.ToString(keys.AccessKeyId), "secret": aws.ToString(keys.SecretAccessKey),
		"session_token": aws.ToString(keys.SessionToken), "region": s.region(),
	}
	if endpoint, err := url.Parse(s.endpoint()); err == nil && endpoint.Host != "" {
		profile += "endpoint_url = " + endpoint.String() + "\ns3 =\n  addressing_style = path\n"
		secret["endpoint"], secret["url_style"], secret["use_ssl"] = endpoint.Host, "path", fmt.Sprint(endpoint.Scheme == "https")
	}
	return &Credential{Expires: *keys.Expiration, Files: map[string][]byte{
		"aws.json": forProcess, "aws.config": []byte(profile), DuckDBSecret: duckDBSecret("s3", s.WarehousePrefix.String()+"/", secret),
	}}, nil
}

func (*s3) Variables() map[string]string { return map[string]string{"AWS_CONFIG_FILE": "aws.config"} }
