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

	"github.com/sandhub/sandhub/internal/hostspec"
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

// path returns the local binary for an architecture, or "" if it comes from a URL.
func (b *binaryModel) path(architecture string) (string, error) {
	if b != nil {
		return b.Path.ValueString(), nil
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	beside := filepath.Join(filepath.Dir(self), "sandhub_linux_"+architecture)
	if _, missing := os.Stat(beside); err != nil || missing != nil {
		return "", fmt.Errorf("there is no %s. Install the provider with `make install` or from a release, or set binary", beside)
	}
	return beside, nil
}

// digest downloads nothing.
func (b *binaryModel) digest(architecture string) (string, error) {
	path, err := b.path(architecture)
	if err != nil {
		return "", err
	}
	if path == "" {
		return strings.ToLower(strings.TrimSpace(b.SHA256.ValueString())), nil
	}
	return digestOfFile(path)
}

// content returns the binary, once it is known to suit the machine.
func (b *binaryModel) content(ctx context.Context, architecture string) (content []byte, err error) {
	path, err := b.path(architecture)
	if err == nil && path != "" {
		content, err = os.ReadFile(path)
	} else if err == nil {
		content, err = b.download(ctx)
	}
	if err != nil {
		return nil, err
	}
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || program.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[architecture] {
		return nil, fmt.Errorf("the binary is not a program for Linux on %s, which the machine is", architecture)
	}
	return content, nil
}

func (b *binaryModel) download(ctx context.Context) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, b.URL.ValueString(), nil)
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
	if want, _ := b.digest(""); err == nil && got != want {
		err = fmt.Errorf("the binary's URL answered %s with content whose sha256 is %s, not %s", resp.Status, got, want)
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
