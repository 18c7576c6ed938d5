package prefix

import (
	"encoding/json"
	"flag"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func policyOf(text string) (string, error) {
	p, err := Parse(text)
	if err != nil {
		return "", err
	}
	return p.S3ReadPolicy("aws", "")
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       "not a folder in a bucket",
		"acme/data":                              "not a folder in a bucket",
		"https://acme/data":                      "not a folder in a bucket",
		"s3://acme":                              `such as "s3://acme/warehouse"`,
		"s3://acme/":                             "whole bucket",
		"s3://acme//":                            "whole bucket",
		"s3:///data":                             "bucket's name",
		"s3://Acme/data":                         "bucket's name",
		"s3://key@acme/data":                     "bucket's name",
		"s3://ac*/data":                          "wildcard",
		"s3://acme/data/*":                       "wildcard",
		"s3://acme/dat?":                         "wildcard",
		"s3://acme/${aws:username}":              "variable",
		"s3://acme/data/..":                      "folder above",
		"s3://acme/.":                            "one slash",
		"s3://acme//data":                        "one slash",
		`s3://acme/a\b`:                          "one slash",
		"s3://acme/data\n":                       "cannot be seen",
		"s3://acme/data ":                        "cannot be seen",
		"s3://acme/data /":                       "cannot be seen",
		"s3://acme/\xff":                         "cannot be seen",
		"abfss://acme/data":                      "Azure",
		"abfss://acme@a1b.dfs.core.windows.net/": "whole bucket",
		"gs://acme/data":                         "not in S3",
		"s3://acme/数据":                           "Latin-1",

		"s3://acme/" + strings.Repeat("a", 1000): "shorter",
	} {
		if _, err := policyOf(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestNoPolicyWithoutAPrefixAndAPartition(t *testing.T) {
	if got, err := (Prefix{}).S3ReadPolicy("aws", ""); err == nil {
		t.Errorf("the zero value gave %s", got)
	}
	p, _ := Parse("s3://acme/data")
	if got, err := p.S3ReadPolicy("*", ""); err == nil {
		t.Errorf("a wildcard for a partition gave %s", got)
	}
}

func TestThePolicyInFull(t *testing.T) {
	const want = `{"Version":"2012-10-17","Statement":[` +
		`{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::acme/a/b/*"},` +
		`{"Effect":"Allow","Action":"s3:ListBucket","Resource":"arn:aws:s3:::acme","Condition":{"StringLike":{"s3:prefix":"a/b/*"}}}]}`
	if got, err := policyOf("s3://acme/a/b"); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

// paths has few letters, so that two of them often share a beginning.
var paths = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom(strings.Split(`aaaaaabbb///.-"é*?$\% `, "")), 0, 6),
	func(parts []string) string { return strings.Join(parts, "") },
)

func TestWhatParsesIsACleanFolderWithOneSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, rest := range rapid.SliceOfN(rapid.OneOf(paths, rapid.String()), 20, 20).Draw(t, "paths") {
			p, err := Parse("s3://acme/" + rest)
			if err != nil {
				continue
			}
			if p.Bucket() != "acme" || path.Clean("/"+p.Path())+"/" != "/"+p.Path() || strings.ContainsAny(p.Path(), "*?$") {
				t.Fatalf("%q gave %#v", rest, p)
			}
			for _, spelling := range []string{p.String(), p.String() + "/"} {
				if again, err := Parse(spelling); again != p {
					t.Fatalf("%q gave %#v, %v; want %#v", spelling, again, err, p)
				}
			}
		}
	})
}

// like matches as IAM does.
func like(pattern, text string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile("(?s)^" + expression + "$").MatchString(text)
}

func TestThePolicyReachesTheFolderAndNothingElse(t *testing.T) {
	folders := paths.Filter(func(rest string) bool { _, err := Parse("s3://acme/" + rest); return err == nil })
	rapid.Check(t, func(t *rapid.T) {
		folder := strings.TrimSuffix(folders.Draw(t, "folder"), "/")
		document, err := policyOf("s3://acme/" + folder)
		var got policy
		if err != nil || json.Unmarshal([]byte(document), &got) != nil {
			t.Fatalf("got %s, %v", document, err)
		}
		read, list, other := got.Statement[0], got.Statement[1], paths.Draw(t, "other")
		for _, key := range []string{"", other, folder, folder + other, folder + "/" + other, other + folder + "/"} {
			inside := strings.HasPrefix(key, folder+"/")
			if like(read.Resource, "arn:aws:s3:::acme/"+key) != inside || like(list.Condition.StringLike["s3:prefix"], key) != inside {
				t.Fatalf("%s is wrong about %q", document, key)
			}
			if like(read.Resource, "arn:aws:s3:::acme-2/"+key) || like(list.Resource, "arn:aws:s3:::acme-2") {
				t.Fatalf("%s reaches another bucket", document)
			}
		}
	})
}
