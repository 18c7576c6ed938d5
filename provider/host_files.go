package provider

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandhub/sandhub/internal/setup/hostspec"
)

func digestOf(content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func digestOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digestOf(file)
}

// A program is one that the provider puts on a machine.
type program struct {
	given              *binaryModel // nil for the one beside the provider
	name, architecture string
	installed          string // its path on the machine
	advice             string // for when there is none
}

func (m hostModel) hubProgram(architecture string) program {
	return program{m.Binary, "sandhub", architecture, hostspec.Binary, "Install the provider with `make install` or from a release, or set binary"}
}

// nodeProgram reports false if there is none that is known to go with the machine's sandhub. Set-up then uses that for both.
func (m hostModel) nodeProgram(architecture string) (program, bool) {
	p := program{given: m.NodeBinary, name: "sandhub-node", architecture: architecture, installed: hostspec.NodeBinary}
	_, missing := p.path()
	return p, m.NodeBinary != nil || (m.Binary == nil && missing == nil)
}

func (m hostModel) sqlProgram(architecture string) program {
	return program{m.SQLBinary, "sandhub-sql", architecture, hostspec.SQLBinary,
		"A warehouse needs it, and only a C++ compiler for Linux on " + architecture + " can build it. Run `scripts/build-sql " + architecture + "` where there is one, and set sql_binary"}
}

// path returns the local file, or "" if it comes from a URL.
func (p program) path() (string, error) {
	if p.given != nil {
		return p.given.Path.ValueString(), nil
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	beside := filepath.Join(filepath.Dir(self), p.name+"_linux_"+p.architecture)
	if _, missing := os.Stat(beside); err != nil || missing != nil {
		return "", fmt.Errorf("there is no %s. %s", beside, p.advice)
	}
	return beside, nil
}

// digest downloads nothing.
func (p program) digest() (string, error) {
	path, err := p.path()
	if err != nil {
		return "", err
	}
	if path == "" {
		return strings.ToLower(strings.TrimSpace(p.given.SHA256.ValueString())), nil
	}
	return digestOfFile(path)
}

// content returns the binary, once it is known to suit the machine.
func (p program) content(ctx context.Context) (content []byte, err error) {
	path, err := p.path()
	if err == nil && path != "" {
		content, err = os.ReadFile(path)
	} else if err == nil {
		content, err = p.download(ctx)
	}
	if err != nil {
		return nil, err
	}
	header, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || header.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[p.architecture] {
		return nil, fmt.Errorf("the binary given as %s is not a program for Linux on %s, which the machine is", p.name, p.architecture)
	}
	return content, nil
}

func (p program) download(ctx context.Context) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.given.URL.ValueString(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(io.LimitReader(resp.Body, 1<<30))
	got, _ := digestOf(bytes.NewReader(content))
	if want, _ := p.digest(); err == nil && got != want {
		err = fmt.Errorf("the URL of %s answered %s with content whose sha256 is %s, not %s", p.name, resp.Status, got, want)
	}
	return content, err
}

// images names each archive by its content, and by its local path.
func (m hostModel) images() ([]hostspec.Image, error) {
	all := []hostspec.Image{}
	for _, image := range m.Images {
		next := hostspec.Image{
			Source: strings.TrimSpace(image.Reference.ValueString()), Archive: image.Archive.ValueString(),
			Username: image.Username.ValueString(), Password: image.Password.ValueString(),
		}
		if next.Archive != "" {
			var err error
			if next.Source, err = digestOfFile(next.Archive); err != nil {
				return nil, err
			}
		}
		all = append(all, next)
	}
	return all, nil
}
