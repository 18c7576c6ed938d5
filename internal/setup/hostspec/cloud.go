package hostspec

import (
	"encoding/json"
	"errors"
)

// Cloud is the hub's own identity, for a machine to which its cloud gives none.
type Cloud struct {
	AWSAccessKeyID     string `json:"awsAccessKeyId,omitempty"`
	AWSSecretAccessKey string `json:"awsSecretAccessKey,omitempty"`
	GoogleCredentials  string `json:"googleCredentials,omitempty"` // the content of a credentials file
	AzureTenantID      string `json:"azureTenantId,omitempty"`
	AzureClientID      string `json:"azureClientId,omitempty"`
	AzureClientSecret  string `json:"azureClientSecret,omitempty"`
}

// An SDK passes over half a credential in silence, and looks for another.
func (c Cloud) check() error {
	var problems []error
	if (c.AWSAccessKeyID == "") != (c.AWSSecretAccessKey == "") {
		problems = append(problems, errors.New("the hub has half of a key for AWS. Give both aws_access_key_id and aws_secret_access_key."))
	}
	if (c.AzureTenantID == "") != (c.AzureClientID == "") || (c.AzureClientID == "") != (c.AzureClientSecret == "") {
		problems = append(problems, errors.New("the hub has part of a credential for Azure. Give azure_tenant_id, azure_client_id and azure_client_secret."))
	}
	var google struct{ Type string }
	if c.GoogleCredentials != "" && (json.Unmarshal([]byte(c.GoogleCredentials), &google) != nil || google.Type == "") {
		problems = append(problems, errors.New("google_credentials is not a credentials file's JSON. Give the file's content, not its path."))
	}
	return errors.Join(problems...)
}
