package prefix

import (
	"fmt"
	"strconv"
)

// GCSBoundary returns the resource and the CEL condition of a Credential Access
// Boundary that covers reading and listing the prefix.
func (p Prefix) GCSBoundary() (resource, condition string, err error) {
	if p.scheme != "gs" {
		return "", "", fmt.Errorf(`%q is not in GCS. Write, for example, "gs://acme/warehouse".`, p)
	}
	bucket := "projects/_/buckets/" + p.bucket
	return "//storage.googleapis.com/" + bucket, fmt.Sprintf(
		`resource.name.startsWith(%s) || api.getAttribute("storage.googleapis.com/objectListPrefix", "").startsWith(%s)`,
		celString(bucket+"/objects/"+p.path), celString(p.path)), nil
}

// celString relies on CEL having Go's escapes for all that is valid UTF-8, which a Prefix is.
func celString(text string) string { return strconv.QuoteToASCII(text) }
