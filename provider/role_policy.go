package provider

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sandhub/sandhub/internal/definition/prefix"
)

// readPolicyName names the role's one inline policy. Existing roles have it, so it never changes.
const readPolicyName = "read-warehouse"

func trustPolicy(principal string) string {
	quoted, _ := json.Marshal(principal)
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":%s}}]}`, quoted)
}

func readPolicy(warehouse, kmsKey, partition string) (string, error) {
	folder, err := prefix.Parse(warehouse)
	if err != nil {
		return "", err
	}
	return folder.S3ReadPolicy(partition, kmsKey)
}

func sameFolder(a, b string) bool {
	first, err := prefix.Parse(a)
	second, _ := prefix.Parse(b)
	return err == nil && first == second
}

var (
	principalInPolicy = regexp.MustCompile(`"AWS":("[^"]+")`)
	keyInPolicy       = regexp.MustCompile(`"Resource":("arn:[a-z-]+:kms:[^"]+")`)
	objectsInPolicy   = regexp.MustCompile(`"Resource":("arn:[a-z-]+:s3:::(?:[^"\\]|\\.)+/\*")`)
)

// principalOf returns whom a document trusts, or "" unless trustPolicy could have written it.
func principalOf(document string) string {
	document = normalPolicy(document)
	principal := stringIn(document, principalInPolicy)
	if checkPrincipal(principal) != nil || normalPolicy(trustPolicy(principal)) != document {
		return ""
	}
	return principal
}

// warehouseOf returns what a document reads and with which key, or nothing unless readPolicy could have written it.
func warehouseOf(document, partition string) (warehouse, kmsKey string) {
	document = normalPolicy(document)
	_, objects, _ := strings.Cut(stringIn(document, objectsInPolicy), ":::")
	warehouse, kmsKey = "s3://"+strings.TrimSuffix(objects, "/*"), stringIn(document, keyInPolicy)
	if want, err := readPolicy(warehouse, kmsKey, partition); err != nil || normalPolicy(want) != document {
		return "", ""
	}
	return warehouse, kmsKey
}

func stringIn(document string, pattern *regexp.Regexp) (text string) {
	if found := pattern.FindStringSubmatch(document); found != nil {
		_ = json.Unmarshal([]byte(found[1]), &text)
	}
	return text
}

// normalPolicy gives one spelling to documents that IAM reads alike. IAM returns
// them URL-encoded, and some stand-ins for it do not.
func normalPolicy(document string) string {
	if !json.Valid([]byte(document)) {
		document, _ = url.PathUnescape(document)
	}
	return string(normalValue("", json.RawMessage(document)))
}

// normalValue takes a list for a set, and a set of one for its member.
func normalValue(key string, value json.RawMessage) (normal json.RawMessage) {
	var (
		text   string
		list   []json.RawMessage
		object map[string]json.RawMessage
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		if key == "Action" {
			text = strings.ToLower(text)
		}
		normal, _ = json.Marshal(text)
	case json.Unmarshal(value, &list) == nil:
		members := make([]string, len(list))
		for i, member := range list {
			members[i] = string(normalValue(key, member))
		}
		slices.Sort(members)
		if members = slices.Compact(members); len(members) == 1 {
			return json.RawMessage(members[0])
		}
		normal = json.RawMessage("[" + strings.Join(members, ",") + "]")
	case json.Unmarshal(value, &object) == nil:
		normal, _ = json.Marshal(normalMembers(key, object))
	default:
		return value
	}
	return normal
}

func normalMembers(key string, object map[string]json.RawMessage) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	for name, member := range object {
		if key == "StringLike" {
			name = strings.ToLower(name) // a condition's keys have no case, unlike its values
		}
		member = normalValue(name, member)
		// The console adds labels and empty conditions, which mean nothing.
		if name != "Sid" && name != "Id" && (name != "Condition" || string(member) != "{}") {
			members[name] = member
		}
	}
	return members
}
