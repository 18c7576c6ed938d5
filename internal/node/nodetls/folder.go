package nodetls

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Folder keeps an authority and what it has issued. Nothing in it is ever replaced.
type Folder string

// Hub returns the hub's files, and makes those that are missing.
func (f Folder) Hub() (Files, error) { return f.issue("hub", Authority.Hub) }

// Node returns the files of the node that has this name in Nomad, and makes those that are missing.
func (f Folder) Node(name string) (Files, error) {
	if name == "" || strings.ContainsAny(name, `/\`) {
		return Files{}, fmt.Errorf("%q is not a node's name. Write it as `nomad node status` shows it", name)
	}
	return f.issue("node-"+name, func(a Authority) (Pair, error) { return a.Node(name) })
}

// Nodes names those that have a certificate.
func (f Folder) Nodes() (names []string) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		holder, isCert := strings.CutSuffix(entry.Name(), ".pem")
		if name, isNode := strings.CutPrefix(holder, "node-"); isCert && isNode {
			names = append(names, name)
		}
	}
	return names
}

func (f Folder) issue(holder string, issue func(Authority) (Pair, error)) (Files, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return Files{}, err
	}
	_, err := f.keep(holder, func() (Pair, error) {
		authority, err := f.keep("ca", func() (Pair, error) {
			made, err := NewAuthority()
			return Pair(made), err
		})
		if err != nil {
			return Pair{}, err
		}
		return issue(Authority(authority))
	})
	return f.Files(holder), err
}

// Files names the files of a holder, such as "hub" or "node-NAME".
func (f Folder) Files(holder string) Files {
	base := filepath.Join(string(f), holder)
	return Files{CA: filepath.Join(string(f), "ca.pem"), Cert: base + ".pem", Key: base + ".key"}
}

// keep reads a pair, or creates it. The certificate is written last, and marks it as whole.
func (f Folder) keep(holder string, create func() (Pair, error)) (pair Pair, err error) {
	files := f.Files(holder)
	if pair.Cert, err = os.ReadFile(files.Cert); err == nil {
		if pair.Key, err = os.ReadFile(files.Key); err != nil {
			return Pair{}, fmt.Errorf("%s needs its key beside it: %w", files.Cert, err)
		}
		return pair, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return Pair{}, err
	}
	if pair, err = create(); err != nil {
		return Pair{}, err
	}
	if err := os.WriteFile(files.Key, pair.Key, 0o600); err != nil {
		return Pair{}, err
	}
	return pair, os.WriteFile(files.Cert, pair.Cert, 0o644)
}
