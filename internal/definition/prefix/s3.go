package prefix

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// longestPolicy is what STS takes as a session policy.
const longestPolicy = 2048

var (
	partitionName = regexp.MustCompile(`^aws(-[a-z]+)*$`)
	keyARN        = regexp.MustCompile(`^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d+:key/[A-Za-z0-9-]+$`)
)

type policy struct {
	Version   string
	Statement []statement
}

type statement struct {
	Effect, Action, Resource string
	Condition                *condition `json:",omitempty"`
}

type condition struct{ StringLike map[string]string }

// S3ReadPolicy returns the IAM policy that reads and lists the prefix, and allows
// nothing else. It suits a role and a session alike. The partition is "aws",
// except in places such as China and GovCloud. If the objects are encrypted with
// a KMS key, its ARN lets them be decrypted; otherwise it is empty.
func (p Prefix) S3ReadPolicy(partition, kmsKey string) (string, error) {
	switch {
	case p.scheme != "s3":
		return "", fmt.Errorf(`%q is not in S3. Write, for example, "s3://acme/warehouse".`, p)
	case !partitionName.MatchString(partition):
		return "", fmt.Errorf(`%q is not a partition of AWS. Write, for example, "aws".`, partition)
	case kmsKey != "" && !keyARN.MatchString(kmsKey):
		return "", fmt.Errorf(`%q is not the ARN of one KMS key. Write, for example, "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-…".`, kmsKey)
	case strings.ContainsFunc(p.path, func(r rune) bool { return r > unicode.MaxLatin1 }):
		return "", fmt.Errorf("%q has a character that an IAM policy cannot hold. Write a folder whose path is in Latin-1.", p)
	}
	bucket := "arn:" + partition + ":s3:::" + p.bucket
	statements := []statement{
		{Effect: "Allow", Action: "s3:GetObject", Resource: bucket + "/" + p.path + "*"},
		{Effect: "Allow", Action: "s3:ListBucket", Resource: bucket, Condition: &condition{map[string]string{"s3:prefix": p.path + "*"}}},
	}
	if kmsKey != "" {
		throughS3 := &condition{map[string]string{"kms:ViaService": "s3.*"}}
		statements = append(statements, statement{Effect: "Allow", Action: "kms:Decrypt", Resource: kmsKey, Condition: throughS3})
	}
	document, err := json.Marshal(policy{Version: "2012-10-17", Statement: statements})
	if len(document) > longestPolicy {
		return "", fmt.Errorf("%q makes a policy of more than %d characters. Write a folder with a shorter path.", p, longestPolicy)
	}
	return string(document), err
}
