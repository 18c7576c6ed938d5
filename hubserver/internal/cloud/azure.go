package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/sandhub/sandhub/internal/config"
)

// clockSkew is allowed for before a SAS's start, and again around its key's life.
const clockSkew = 5 * time.Minute

type azure struct {
	*config.Data
	identity func() (azcore.TokenCredential, error)
	options  service.ClientOptions
}

func newAzure(cfg *config.Data) *azure {
	return &azure{Data: cfg, identity: sync.OnceValues(func() (azcore.TokenCredential, error) { return azidentity.NewDefaultAzureCredential(nil) })}
}

func (a *azure) Address() string {
	return cmp.Or(a.WarehouseEndpoint, "https://"+a.WarehousePrefix.Account()+".blob.core.windows.net")
}

func (a *azure) BucketURL() string { return a.Address() + "/" + a.WarehousePrefix.Bucket() }

func (a *azure) Authorize(req *http.Request) error {
	identity, err := a.identity()
	if err != nil {
		return err
	}
	token, err := identity.GetToken(req.Context(), policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	req.Header.Set("Authorization", "Bearer "+token.Token)
	req.Header.Set("X-Ms-Version", "2021-08-06")
	return err
}

func (a *azure) Vend(ctx context.Context, _ string) (*Credential, error) {
	// With no directory the SDK would sign for the whole container.
	account, directory := a.WarehousePrefix.Account(), strings.TrimSuffix(a.WarehousePrefix.Path(), "/")
	if account == "" || directory == "" {
		return nil, fmt.Errorf("%q is not a directory in Azure", a.WarehousePrefix)
	}
	identity, err := a.identity()
	if err != nil {
		return nil, err
	}
	client, err := service.NewClient(a.Address()+"/", identity, &a.options)
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC().Truncate(time.Second)
	start, end := now.Add(-clockSkew), now.Add(Life)
	key, err := client.GetUserDelegationCredential(ctx, service.KeyInfo{
		Start: new(start.Add(-clockSkew).Format(sas.TimeFormat)), Expiry: new(end.Add(clockSkew).Format(sas.TimeFormat)),
	}, nil)
	if err != nil {
		return nil, err
	}
	signed, err := sas.BlobSignatureValues{
		Protocol: sas.ProtocolHTTPS, StartTime: start, ExpiryTime: end, Permissions: (&sas.BlobPermissions{Read: true, List: true}).String(),
		ContainerName: a.WarehousePrefix.Bucket(), Directory: directory,
	}.SignWithUserDelegation(key)
	if err != nil {
		return nil, err
	}
	token := signed.Encode()
	connection := fmt.Sprintf("AccountName=%s;BlobEndpoint=%s;SharedAccessSignature=%s", account, a.Address(), token)
	forFsspec := map[string]string{"account_name": account, "sas_token": token}
	fsspec, _ := json.Marshal(map[string]map[string]string{"abfs": forFsspec, "az": forFsspec})
	return &Credential{Expires: end, Files: map[string][]byte{
		"azure.sas": []byte(token), "azure.connection": []byte(connection), "fsspec.json": fsspec,
		DuckDBSecret: duckDBSecret("azure", "abfss://", map[string]string{"connection_string": connection}),
	}}, nil
}

func (*azure) Variables() map[string]string { return map[string]string{"FSSPEC_CONFIG_DIR": ""} }
