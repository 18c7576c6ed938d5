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

var partitionName = regexp.MustCompile(`^aws(-[a-z]+)*$`)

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
// except in places such as China and GovCloud.
func (p Prefix) S3ReadPolicy(partition string) (string, error) {
	switch {
	case p.scheme != "s3":
		return "", fmt.Errorf(`%q is not in S3. Write, for example, "s3://acme/warehouse".`, p)
	case !partitionName.MatchString(partition):
		return "", fmt.Errorf(`%q is not a partition of AWS. Write, for example, "aws".`, partition)
	case strings.ContainsFunc(p.path, func(r rune) bool { return r > unicode.MaxLatin1 }):
		return "", fmt.Errorf("%q has a character that an IAM policy cannot hold. Write a folder whose path is in Latin-1.", p)
	}
	bucket := "arn:" + partition + ":s3:::" + p.bucket
	document, err := json.Marshal(policy{Version: "2012-10-17", Statement: []statement{
		{Effect: "Allow", Action: "s3:GetObject", Resource: bucket + "/" + p.path + "*"},
		{Effect: "Allow", Action: "s3:ListBucket", Resource: bucket, Condition: &condition{map[string]string{"s3:prefix": p.path + "*"}}},
	}})
	if len(document) > longestPolicy {
		return "", fmt.Errorf("%q makes a policy of more than %d characters. Write a folder with a shorter path.", p, longestPolicy)
	}
	return string(document), err
}
