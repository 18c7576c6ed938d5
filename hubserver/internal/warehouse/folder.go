package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandhub/sandhub/internal/query"
)

type folder string

// OnDisk refuses a folder through which queries could read the hub's data.
func OnDisk(dir, dataDir string) (Warehouse, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("warehouse: %w. Make the folder first", err)
	}
	if strings.Contains(root, "=") {
		return nil, fmt.Errorf(`warehouse %q has "=" in its path, which DuckDB would take for a partition of every table. Choose another folder`, root)
	}
	data, err := filepath.EvalSymlinks(dataDir)
	if err == nil {
		data, err = filepath.Abs(data)
	}
	if err != nil {
		return nil, err
	} else if within, _ := filepath.Rel(root, data); filepath.IsLocal(within) {
		return nil, fmt.Errorf("warehouse %q holds data_dir, so queries could read the hub's secrets. Choose another folder", dir)
	}
	return folder(root), nil
}

func (f folder) Prepare(settings *query.Settings) { settings.Folder = string(f) }

func (folder) Close() {}

func (f folder) list(ctx context.Context, under string, deep bool) (paths []string, err error) {
	root, err := os.OpenRoot(string(f)) // which follows no link that leads out
	if err != nil {
		return nil, err
	}
	defer root.Close()
	top := path.Clean("./" + under)
	err = fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && deep && hidden.MatchString(name):
			return nil
		case err != nil && deep:
			return unreadable{err}
		case err != nil || ctx.Err() != nil || name == top:
			return cmp.Or(err, ctx.Err())
		case len(paths) >= maxEntries:
			return errTooMany
		case entry.IsDir() && !deep:
			paths = append(paths, name+"/")
			return fs.SkipDir
		case entry.IsDir():
		case !f.linksToFolder(name, entry):
			paths = append(paths, name)
		case !deep:
			paths = append(paths, name+"/")
		case !hidden.MatchString(name):
			return unreadable{fmt.Errorf("%q is a link to a folder, whose rows would be missing. Put the folder itself there.", name)}
		}
		return nil
	})
	return paths, err
}

func (f folder) linksToFolder(name string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return false
	}
	target, err := os.Stat(filepath.Join(string(f), name))
	return err == nil && target.IsDir()
}

// DuckDB takes every path for a pattern.
var noPattern = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

func (f folder) expose(tables []query.Table) (string, func()) {
	for _, table := range tables {
		for i, file := range table.Files {
			table.Files[i] = string(f) + "/" + noPattern.Replace(file)
		}
	}
	return string(f) + "/", func() {}
}
