package process

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A folder holds everything of one sandbox, and is named by its id.
type folder string

// What a folder holds.
const (
	homeDir        = "home"
	tempDir        = "tmp"
	recordFile     = "sandbox.json"
	pidFile        = "pid"
	exitFile       = "exit-code"
	outputFile     = "output"
	supervisorFIFO = "supervisor.fifo"
	relayFIFO      = "relay.fifo"
	socketStem     = "s"
)

var validID = regexp.MustCompile(`^[a-z0-9]+$`)

// A record is what a later runner needs to take a sandbox over.
type record struct {
	Env      []string `json:"env"`
	Mark     string   `json:"mark"`     // the entry of Env that tells its processes from others
	SpecPort int      `json:"specPort"` // the port as Dial numbers it
	Port     int      `json:"port"`     // where the app listens

	Headless    bool   `json:"headless,omitempty"`
	Offline     bool   `json:"offline,omitempty"`
	Environment string `json:"environment,omitempty"` // its digest
}

func (f folder) id() string              { return filepath.Base(string(f)) }
func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) create(rec record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	for _, dir := range []string{homeDir, tempDir} {
		if err := os.MkdirAll(f.path(dir), 0o700); err != nil {
			return err
		}
	}
	return os.WriteFile(f.path(recordFile), data, 0o600)
}

func (f folder) readRecord() (rec record, err error) {
	data, err := os.ReadFile(f.path(recordFile))
	if err == nil {
		err = json.Unmarshal(data, &rec)
	}
	return rec, err
}

func (f folder) readNumber(name string) (int, error) {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(data)))
}

// remove also deletes read-only folders, such as Go's module cache.
func (f folder) remove() error {
	if err := os.RemoveAll(string(f)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Whatever cannot be made writable is named by the second attempt.
	_ = filepath.WalkDir(string(f), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(string(f))
}
