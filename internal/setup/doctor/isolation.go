package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandhub/sandhub/hubserver/api"
	"github.com/sandhub/sandhub/internal/node/probe"
)

func (v *visit) surveySubject(ctx context.Context) (*guest, api.Survey, error) {
	g, err := v.get(ctx, subject)
	if err != nil {
		return nil, api.Survey{}, err
	}
	survey, err := v.hub.SurveySandbox(ctx, g.sandbox.ID)
	return g, survey, err
}

var errSharedKernel = errors.New("the kernel is shared")

func (v *visit) checkKernel(ctx context.Context) (string, error) {
	g, node, err := v.surveySubject(ctx)
	if err != nil {
		return "", err
	}
	v.inVM = node.VM != nil
	answer, err := g.try(ctx, probe.Kernel, probe.Request{})
	if err != nil {
		return "", err
	}
	// A guest may have the host's release, but never its boot id.
	release, bootID, _ := strings.Cut(answer.Text, " ")
	if bootID == node.BootID || (bootID == "" && release == node.Kernel) {
		return "", errors.Join(errSharedKernel,
			failure(`Use runtime_class "kata" or "gvisor".`, "The sandbox runs on the kernel of node %s itself, %s.", g.sandbox.Node, node.Kernel))
	}
	return fmt.Sprintf("The sandbox has its own kernel, %s; node %s has %s.", release, g.sandbox.Node, node.Kernel), nil
}

const fixFirewall = "Restart `sandhub node`, which loads its rules again, and look in `nft list ruleset` for what else changes them."

func (v *visit) checkNetwork(ctx context.Context) (string, error) {
	peer, peerErr := v.peerAddress(ctx)
	g, node, err := v.surveySubject(ctx)
	if err != nil {
		return "", err
	}
	// The control: a probe that can reach nothing at all would prove nothing.
	control, err := g.try(ctx, probe.Gateway, probe.Request{})
	if err != nil {
		return "", err
	}
	if !strings.Contains(control.Text, g.sandbox.ID) {
		return "", failure("Let the sandbox bridge through the node's own firewall (such as ufw), and see the node agent's log.",
			"The sandbox cannot reach the hub's gateway: %s%s", control.Error, control.Text)
	}

	type door struct{ what, attempt, target string }
	doors := []door{{"the outside", probe.Connect, node.Outside}, {"DNS", probe.Resolve, node.Name}}
	for _, address := range node.Host {
		doors = append(doors, door{"a host service", probe.Connect, address})
	}
	if peerErr == nil {
		doors = append(doors, door{"a peer", probe.Connect, peer})
	}
	v.setActivity("trying the ways out")
	open := make([]string, len(doors))
	var trying errgroup.Group
	for i, d := range doors {
		trying.Go(func() error {
			answer, err := g.try(ctx, d.attempt, probe.Request{Target: d.target})
			if err == nil && answer.Error == "" {
				open[i] = fmt.Sprintf("%s (%s)", d.what, d.target)
			}
			return err
		})
	}
	if err := trying.Wait(); err != nil {
		return "", err
	}
	if open = slices.DeleteFunc(open, func(s string) bool { return s == "" }); len(open) > 0 {
		return "", failure(fixFirewall, `With egress "none", the sandbox reached %s.`, strings.Join(open, ", "))
	}
	if peerErr != nil {
		return "", peerErr
	}
	return "The outside, DNS, a peer and the host's services are all refused.", nil
}

// peerAddress returns where a second sandbox on the subject's node listens.
func (v *visit) peerAddress(ctx context.Context) (string, error) {
	g, other, err := v.subjectAndNeighbour(ctx)
	if err != nil {
		return "", err
	}
	if other.sandbox.Node != g.sandbox.Node {
		return "", skip("peers, since Nomad put the doctor's two sandboxes on different nodes. The outside, DNS and the host's services are refused")
	}
	answer, err := other.try(ctx, probe.Address, probe.Request{})
	if err == nil && answer.Error != "" {
		err = fmt.Errorf("finding a peer's address: %s", answer.Error)
	}
	return answer.Text, err
}

func (v *visit) subjectAndNeighbour(ctx context.Context) (g, other *guest, err error) {
	if g, err = v.get(ctx, subject); err == nil {
		other, err = v.get(ctx, neighbour)
	}
	return g, other, err
}

func (v *visit) checkOwnership(ctx context.Context) (string, error) {
	g, other, err := v.subjectAndNeighbour(ctx)
	if err != nil {
		return "", err
	}
	if _, err := g.try(ctx, probe.Kernel, probe.Request{}); err != nil {
		return "", err
	}
	for who, browser := range map[string]*http.Client{"another seat": &other.browser, "a browser with no seat": new(newBrowser(v.hub))} {
		resp, err := post(ctx, browser, g.url+probe.Kernel, probe.Request{})
		if err != nil {
			return "", err
		}
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusUnauthorized {
			return "", failure("Make sure that nothing in front of the hub caches answers, adds cookies or goes round it.",
				"A seat's URL answered %s to %s.", resp.Status, who)
		}
	}
	return "A seat's URL answers its owner, and 401 to others.", nil
}
