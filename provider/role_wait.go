package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/smithy-go"
)

// iamPatience is how long a write may take to show in IAM.
const iamPatience = 2 * time.Minute

var errNotYet = errors.New("IAM does not show what was written")

// untilConsistent repeats a step for as long as IAM's lag can explain its failure.
func untilConsistent(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(iamPatience)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		if !mayBeLag(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w\n\nThat did not change in %v. Check that the role and its trusted principal exist, and that nothing else holds or edits the role.", err, iamPatience)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

func mayBeLag(err error) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return errors.Is(err, errNotYet)
	}
	switch refusal.ErrorCode() {
	case "NoSuchEntity", "DeleteConflict", "ConcurrentModification":
		return true
	case "MalformedPolicyDocument": // as when the same apply made the principal
		return strings.Contains(refusal.ErrorMessage(), "Invalid principal")
	}
	return false
}
