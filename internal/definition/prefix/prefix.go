// Package prefix names the one folder of an object store that a credential may
// read. It does no I/O.
package prefix

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Prefix is a folder below a bucket's root, with no character that a policy
// would take for a pattern. Only Parse makes one. The zero value names nothing,
// and gives no policy.
type Prefix struct{ scheme, account, bucket, path string }

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]+[a-z0-9]$`)
	inAccount  = regexp.MustCompile(`^(.*)@([a-z0-9]+)\.dfs\.core\.windows\.net$`)
)

// Parse reads "s3://bucket/folder", "gs://bucket/folder" or
// "abfss://container@account.dfs.core.windows.net/folder", with or without a final
// slash. Its errors start with the quoted text, for a field's name to go before.
func Parse(text string) (Prefix, error) {
	refuse := func(why string) (Prefix, error) { return Prefix{}, fmt.Errorf("%q %s", text, why) }
	scheme, rest, _ := strings.Cut(text, "://")
	bucket, path, _ := strings.Cut(rest, "/")
	path = strings.TrimSuffix(path, "/") + "/"
	var account string
	if found := inAccount.FindStringSubmatch(bucket); found != nil && scheme == "abfss" {
		bucket, account = found[1], found[2]
	}
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isUnseen) || strings.HasSuffix(path, " /"):
		return refuse("has a character that cannot be seen. Write it without line breaks, tabs or a final space.")
	case scheme == "abfs", scheme == "az", scheme == "abfss" && account == "":
		return refuse(`is not a directory in Azure as sandhub takes it. Write "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/warehouse".`)
	case scheme != "s3" && scheme != "gs" && scheme != "abfss":
		return refuse(`is not a folder in a bucket. Write, for example, "s3://acme/warehouse".`)
	case strings.ContainsAny(rest, "*?$"):
		return refuse(`has "*", "?" or "$", which a policy takes for a wildcard or a variable. Write one folder's name; all that is below it is included.`)
	case strings.Contains(rest, ".."):
		return refuse(`has "..", which some clients take for the folder above. Write the folder's path from the bucket down.`)
	case !bucketName.MatchString(bucket) || len(bucket) > 63:
		return refuse(`does not start with a bucket's name. Write 3 to 63 lower-case letters, digits, dots and dashes, as in "s3://acme/warehouse".`)
	case strings.Trim(path, "/") == "":
		return refuse(fmt.Sprintf("is a whole bucket. Write a folder in it, such as %q.", Prefix{scheme, account, bucket, "warehouse/"}))
	case strings.Contains("/"+path, "//") || strings.Contains("/"+path, "/./") || strings.Contains(path, `\`):
		return refuse(`has "//", "/./" or a backslash, on which clients disagree. Write folders' names with one slash between them.`)
	}
	return Prefix{scheme, account, bucket, path}, nil
}

func isUnseen(r rune) bool { return !unicode.IsPrint(r) }

// Scheme is "s3", "gs" or "abfss".
func (p Prefix) Scheme() string { return p.scheme }

// Account is the storage account in Azure, and empty elsewhere.
func (p Prefix) Account() string { return p.account }

// Bucket is the name of the bucket or the container.
func (p Prefix) Bucket() string { return p.bucket }

// Path ends with a slash, so that "data/" never covers "data-private/".
func (p Prefix) Path() string { return p.path }

// String is the one spelling of the prefix, which has no final slash.
func (p Prefix) String() string {
	if p == (Prefix{}) {
		return ""
	}
	host := p.bucket
	if p.account != "" {
		host += "@" + p.account + ".dfs.core.windows.net"
	}
	return p.scheme + "://" + host + "/" + strings.TrimSuffix(p.path, "/")
}
