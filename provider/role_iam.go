package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// An iamRole is the way to one role, which need not exist.
type iamRole struct {
	client *iam.Client
	name   *string
}

// A heldRole is what IAM has.
type heldRole struct {
	arn arn.ARN

	// Each is empty if its policy is missing, or of another shape than this provider writes.
	principal, warehouse, kmsKey string

	// The policies that this provider did not put there.
	inline, attached []string
}

// openRole is the only place that looks for AWS's credentials.
func openRole(ctx context.Context, name, principal string) (iamRole, error) {
	// IAM is global, so a region only picks the partition.
	trusted, _ := arn.Parse(principal)
	region := cmp.Or(map[string]string{"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}[trusted.Partition], "us-east-1")
	settings, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion(region))
	if err == nil {
		_, err = settings.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return iamRole{}, fmt.Errorf("There are no credentials for AWS (%w).\n\nSet AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. The aws provider's block does not apply here.", err)
	}
	return iamRole{iam.NewFromConfig(settings), &name}, nil
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*iamtypes.NoSuchEntityException](err)
	return missing
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

func (r iamRole) read(ctx context.Context) (held heldRole, err error) {
	found, err := r.client.GetRole(ctx, &iam.GetRoleInput{RoleName: r.name})
	if err != nil {
		return held, err
	}
	if held.arn, err = arn.Parse(aws.ToString(found.Role.Arn)); err != nil {
		return held, err
	}
	held.principal = principalOf(aws.ToString(found.Role.AssumeRolePolicyDocument))

	own, err := r.client.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: r.name, PolicyName: new(readPolicyName)})
	if err == nil {
		held.warehouse, held.kmsKey = warehouseOf(aws.ToString(own.PolicyDocument), held.arn.Partition)
	} else if !isMissing(err) {
		return held, err
	}
	for pages := iam.NewListRolePoliciesPaginator(r.client, &iam.ListRolePoliciesInput{RoleName: r.name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return held, err
		}
		held.inline = append(held.inline, slices.DeleteFunc(page.PolicyNames, func(name string) bool { return name == readPolicyName })...)
	}
	for pages := iam.NewListAttachedRolePoliciesPaginator(r.client, &iam.ListAttachedRolePoliciesInput{RoleName: r.name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return held, err
		}
		for _, policy := range page.AttachedPolicies {
			held.attached = append(held.attached, aws.ToString(policy.PolicyArn))
		}
	}
	return held, nil
}

func (h heldRole) repairs() []string {
	repairs := []string{}
	if h.principal == "" {
		repairs = append(repairs, "restore the trust policy")
	}
	if h.warehouse == "" {
		repairs = append(repairs, "restore the policy "+readPolicyName)
	}
	for _, name := range h.inline {
		repairs = append(repairs, "delete the policy "+name)
	}
	for _, policy := range h.attached {
		repairs = append(repairs, "detach "+policy)
	}
	return repairs
}

// create makes a role that may do nothing yet, and returns its ARN.
func (r iamRole) create(ctx context.Context, principal string) (string, error) {
	made, err := r.client.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: r.name, AssumeRolePolicyDocument: new(trustPolicy(principal)), Description: new("Assumed by a sandhub hub for its sandboxes"),
	})
	if _, taken := errors.AsType[*iamtypes.EntityAlreadyExistsException](err); taken {
		return "", fmt.Errorf("The role %q already exists. Choose another name, or import it:\n\n  terraform import sandhub_sandbox_role.<label> %[1]s", *r.name)
	} else if err != nil {
		return "", err
	}
	return aws.ToString(made.Role.Arn), nil
}

// correct takes rights away before it trusts anybody new. It returns errNotYet if
// it had to change anything, so that only a later reading counts as success.
func (r iamRole) correct(ctx context.Context, principal, warehouse, kmsKey string) error {
	held, err := r.read(ctx)
	if err != nil {
		return err
	}
	trusts, reads := held.principal == principal, sameFolder(held.warehouse, warehouse) && held.kmsKey == kmsKey
	if trusts && reads && len(held.repairs()) == 0 {
		return nil
	}
	if err := r.removePolicies(ctx, held.inline, held.attached); err != nil {
		return err
	}
	if !reads {
		document, err := readPolicy(warehouse, kmsKey, held.arn.Partition)
		if err == nil {
			_, err = r.client.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: r.name, PolicyName: new(readPolicyName), PolicyDocument: &document})
		}
		if err != nil {
			return err
		}
	}
	if !trusts {
		_, err = r.client.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: r.name, PolicyDocument: new(trustPolicy(principal))})
	}
	return cmp.Or(err, errNotYet)
}

func (r iamRole) removePolicies(ctx context.Context, inline, attached []string) error {
	var problems []error
	for _, name := range inline {
		_, err := r.client.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: r.name, PolicyName: &name})
		problems = append(problems, unlessMissing(err))
	}
	for _, policy := range attached {
		_, err := r.client.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: r.name, PolicyArn: &policy})
		problems = append(problems, unlessMissing(err))
	}
	return errors.Join(problems...)
}

func (r iamRole) remove(ctx context.Context) error {
	held, err := r.read(ctx)
	if err == nil {
		err = r.removePolicies(ctx, append(held.inline, readPolicyName), held.attached)
	}
	if err == nil {
		_, err = r.client.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: r.name})
	}
	return unlessMissing(err)
}
