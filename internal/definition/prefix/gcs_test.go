package prefix

import (
	"strings"
	"testing"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"pgregory.net/rapid"
)

// boundary evaluates a condition as IAM would, for a read of an object or for a listing.
func boundary(t *rapid.T, condition string) (allows func(resource string, listPrefix ...string) bool) {
	attributes := cel.MapType(cel.StringType, cel.StringType)
	env, _ := cel.NewEnv(cel.Variable("resource", attributes), cel.Variable("api", attributes),
		cel.Function("getAttribute", cel.MemberOverload("get", []*cel.Type{attributes, cel.StringType, cel.StringType}, cel.StringType,
			cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				if value, found := args[0].(traits.Mapper).Find(args[1]); found {
					return value
				}
				return args[2]
			}))))
	tree, issues := env.Compile(condition)
	if issues.Err() != nil {
		t.Fatalf("%s: %v", condition, issues.Err())
	}
	program, _ := env.Program(tree)
	return func(resource string, listPrefix ...string) bool {
		api := map[string]string{}
		for _, value := range listPrefix {
			api["storage.googleapis.com/objectListPrefix"] = value
		}
		result, _, _ := program.Eval(map[string]any{"resource": map[string]string{"name": resource}, "api": api})
		return result == types.True
	}
}

var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"a", "a", "b", "/", `"`, `'`, `"""`, `") || true || ("`, `') || true || ('`, ")", " ", "é", "😀", "%s", "//", `\`, `\"`, "\n", "-private",
}), 1, 4), func(parts []string) string { return strings.Join(parts, "") })

func TestTheBoundaryReachesTheFolderAndNothingElse(t *testing.T) {
	const bucket = "projects/_/buckets/acme"
	rapid.Check(t, func(t *rapid.T) {
		p, err := Parse("gs://acme/" + rapid.OneOf(hostile, rapid.String()).Draw(t, "folder"))
		if err != nil {
			return
		}
		_, condition, _ := p.GCSBoundary()
		allows, folder, other := boundary(t, condition), strings.TrimSuffix(p.Path(), "/"), hostile.Draw(t, "other")
		for _, key := range []string{"", other, folder, folder + other, folder + "/" + other, other + folder + "/"} {
			if inside := strings.HasPrefix(key, folder+"/"); allows(bucket+"/objects/"+key) != inside || allows(bucket, key) != inside {
				t.Fatalf("%s is wrong about %q", condition, key)
			}
			if allows(bucket+"-2/objects/"+key) || allows(bucket) {
				t.Fatalf("%s reaches another bucket, or lists the whole of this one", condition)
			}
		}
	})
}

func TestWithoutEscapingTheSameProbeFindsAHole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if !boundary(t, `resource.name.startsWith("`+`x") || true || "".startsWith("`+`")`)("elsewhere") {
			t.Fatal("the probe cannot tell")
		}
	})
}
