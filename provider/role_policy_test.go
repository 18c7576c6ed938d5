package provider

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
)

func TestARolesPolicyIsReadByItsMeaning(t *testing.T) {
	const folder = `s3://acme/a+b & "c" 100%`
	written, err := readPolicy(folder, "", "aws")
	if err != nil {
		t.Fatal(err)
	}
	for _, edit := range []struct{ from, to, want string }{
		{"", "", folder},
		{`"s3:GetObject"`, `["S3:getobject", "s3:GetObject"]`, folder},
		{`"s3:GetObject"`, `"s3:GetObject", "Sid": "Read", "Condition": {}`, folder},
		{`"s3:prefix"`, `"S3:Prefix"`, folder},
		{"a+b", "A+b", strings.Replace(folder, "a+b", "A+b", 1)},
		{`"s3:GetObject"`, `["s3:GetObject", "s3:PutObject"]`, ""},
		{`"Action"`, `"NotAction"`, ""},
		{"Allow", "Deny", ""},
		{"StringLike", "StringLikeIfExists", ""},
		{"/*", "*", ""},
		{"a+b", "*", ""},
		{"arn:aws:", "arn:aws-cn:", ""},
		{"}]}", "", ""},
	} {
		edited := strings.ReplaceAll(written, edit.from, edit.to)
		for _, document := range []string{edited, url.PathEscape(edited)} {
			if got, _ := warehouseOf(document, "aws"); got != edit.want {
				t.Errorf("%s reads %q, want %q", document, got, edit.want)
			}
		}
	}
}

func TestARolesKeyIsReadBack(t *testing.T) {
	const key = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	written, _ := readPolicy("s3://acme/warehouse", key, "aws")
	for _, edit := range []struct{ from, to, want string }{
		{"", "", key}, {"kms:ViaService", "kms:viaservice", key}, {"kms:Decrypt", "kms:*", ""}, {key, "*", ""}, {"s3.*", "*", ""},
	} {
		document := strings.ReplaceAll(written, edit.from, edit.to)
		if warehouse, got := warehouseOf(document, "aws"); got != edit.want || (warehouse == "") != (got == "") {
			t.Errorf("%s reads %q with %q, want the key %q", document, warehouse, got, edit.want)
		}
	}
}

func TestARoleTrustsOnePrincipalOrNeedsRepair(t *testing.T) {
	const hub = "arn:aws:iam::123456789012:role/team/hub"
	for principal, want := range map[string]string{
		`{"AWS": ["` + hub + `"]}`:                               hub,
		`{"AWS": ["` + hub + `", "` + hub + `2"]}`:               "",
		`{"AWS": "` + hub + `", "Service": "ec2.amazonaws.com"}`: "",
		`{"AWS": "arn:aws:iam::123456789012:root"}`:              "",
		`{"AWS": "AROAEXAMPLE"}`:                                 "", // what IAM shows once the principal is deleted
		`"*"`:                                                    "",
	} {
		document := `{"Statement": {"Principal": ` + principal + `, "Action": "sts:AssumeRole", "Effect": "Allow"}, "Version": "2012-10-17"}`
		if got := principalOf(document); got != want {
			t.Errorf("%s trusts %q, want %q", document, got, want)
		}
	}
}

func TestOnlyIAMsLagIsWaitedOut(t *testing.T) {
	for refusal, waits := range map[*smithy.GenericAPIError]bool{
		{Code: "MalformedPolicyDocument", Message: "Invalid principal in policy"}: true,
		{Code: "MalformedPolicyDocument", Message: "Syntax errors in policy"}:     false,
		{Code: "NoSuchEntity"}: true,
		{Code: "AccessDenied"}: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := untilConsistent(context.Background(), func() error { return refusal })
			if !errors.Is(err, refusal) || (time.Since(start) >= iamPatience) != waits {
				t.Errorf("%v: got %v after %v", refusal, err, time.Since(start))
			}
		})
	}
}
