package host

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/sandhub/sandhub/internal/config"
	"github.com/sandhub/sandhub/internal/setup/hostspec"
	"github.com/sandhub/sandhub/internal/setup/kernelimage"
)

const agentPort = "7443"

// completeConfig adds what depends on the machine to the operator's file.
func (m *machine) completeConfig() error {
	source := bytes.ReplaceAll(bytes.TrimPrefix([]byte(m.spec.Config+"\n"), []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	parsed, diags := hclwrite.ParseConfig(source, "the config", hcl.InitialPos)
	if diags.HasErrors() {
		return errors.Join(diags.Errs()...)
	}
	if call := firstCall(source); call != nil {
		return fmt.Errorf("the config calls %s() in line %d, but the services that set-up makes do not get this shell's variables. Write the value", call.Name, call.NameRange.Start.Line)
	}
	body := parsed.Body()
	set := func(body *hclwrite.Body, name, value string) { body.SetAttributeValue(name, cty.StringVal(value)) }
	setTLS := func(parent *hclwrite.Body, holder string) {
		tls := block(parent, "tls")
		set(tls, "ca", agentCerts+"ca.pem")
		set(tls, "cert", agentCerts+holder+".pem")
		set(tls, "key", agentCerts+holder+".key")
	}
	onDocker := slices.ContainsFunc(body.Blocks(), func(b *hclwrite.Block) bool {
		return b.Type() == "runner" && strings.EqualFold(strings.Join(b.Labels(), " "), "docker")
	})
	if onDocker && m.clustered() {
		return hostspec.ErrOneMachine
	}
	node := block(body, "node")
	if !onDocker {
		set(node, "nomad_address", nomadAddress)
	}
	if m.invited != nil {
		set(node, "listen", ":"+agentPort)
		set(node, "advertise", net.JoinHostPort(m.spec.Address, agentPort))
		setTLS(node, "node")
	} else {
		set(node, "socket_group", hubUser)
		if m.spec.BuildDefaultImage && body.GetAttribute("default_image") == nil {
			set(body, "default_image", kernelimage.Name)
		}
		if !onDocker {
			runner := block(body, "runner", "nomad")
			set(runner, "address", nomadAddress)
			setTLS(runner, "hub")
		}
		if m.spec.Secrets.TLSCert != "" {
			set(block(body, "tls"), "cert_file", webCert)
			set(block(body, "tls"), "key_file", webKey)
		}
	}

	var err error
	if m.config, err = config.Parse("the config", parsed.Bytes()); err != nil {
		return err
	}
	if m.invited == nil && body.GetAttribute("url") == nil {
		return errors.New(`the config has no url. Write where people will reach the hub, such as url = "https://lab.example.org"`)
	}
	if err := hostspec.CheckWarehouse(textOf(body, "warehouse")); err != nil {
		return err
	}
	if m.config.DataDir != dataDir {
		return fmt.Errorf("data_dir is %s on a machine that set-up manages. Remove it, and mount your volume there", dataDir)
	}
	// Left to itself, a hub with a plain URL would listen where nobody reaches it.
	if m.invited == nil && !m.config.Secure() && body.GetAttribute("listen") == nil && len(m.config.TrustedProxies) == 0 {
		set(body, "listen", ":"+portOf(m.config))
		if m.config, err = config.Parse("the config", parsed.Bytes()); err != nil {
			return err
		}
	}
	m.file = append([]byte(managedNote), hclwrite.Format(parsed.Bytes())...)
	m.config.Secrets = config.Secrets{APIToken: m.spec.Secrets.APIToken, AdminKey: m.spec.Secrets.AdminKey}
	return nil
}

const managedNote = "# Written by `sandhub host setup`, which undoes edits.\n"

// firstCall finds a function in a file that parses. All that there are read the environment.
func firstCall(source []byte) (first *hclsyntax.FunctionCallExpr) {
	file, _ := hclsyntax.ParseConfig(source, "the config", hcl.InitialPos)
	_ = hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && (first == nil || call.NameRange.Start.Byte < first.NameRange.Start.Byte) {
			first = call
		}
		return nil
	})
	return first
}

// textOf returns an attribute as it was written, where the config has made a whole path of it.
func textOf(body *hclwrite.Body, name string) (text string) {
	if attribute := body.GetAttribute(name); attribute != nil {
		if expression, diags := hclsyntax.ParseExpression(append(attribute.Expr().BuildTokens(nil).Bytes(), '\n'), name, hcl.InitialPos); !diags.HasErrors() {
			_ = gohcl.DecodeExpression(expression, nil, &text)
		}
	}
	return text
}

func portOf(cfg *config.Config) string {
	if port := cfg.URL.Port(); port != "" {
		return port
	}
	return "80"
}

// block returns a block's body, ready for more lines, and adds the block if it is missing.
func block(parent *hclwrite.Body, kind string, labels ...string) *hclwrite.Body {
	found := parent.FirstMatchingBlock(kind, labels)
	if found == nil {
		return parent.AppendNewBlock(kind, labels).Body()
	}
	if bytes.Count(found.BuildTokens(nil).Bytes(), []byte("\n")) > 1 {
		return found.Body()
	}
	// One that is written on one line can hold no more than one attribute.
	parent.RemoveBlock(found)
	roomy := parent.AppendNewBlock(kind, labels).Body()
	for name, attribute := range found.Body().Attributes() {
		roomy.SetAttributeRaw(name, attribute.Expr().BuildTokens(nil))
	}
	return roomy
}
