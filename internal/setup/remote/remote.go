// Package remote runs `sandhub host` on a machine over SSH.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
)

// A Target is how to reach a machine.
type Target struct {
	Address    string // host and port
	User       string
	PrivateKey string // PEM; if empty, the SSH agent's keys are used
	HostKey    string // as in a .pub file; if empty, ~/.ssh/known_hosts must have it
}

// A Machine is an open connection, on which commands run as root.
type Machine struct {
	client  *ssh.Client
	sudo    string
	scratch string // a folder for uploads, once there is one
}

// ErrUnreachable is wrapped if nothing answered as an SSH server.
var ErrUnreachable = errors.New("the machine does not answer")

// ParseHostKey reads a public key, with or without a host's name before it.
func ParseHostKey(text string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.TrimSpace(text)))
	if err != nil {
		return nil, errors.New(`host_key is not a public key. Write the content of the machine's /etc/ssh/ssh_host_ed25519_key.pub, which starts with "ssh-ed25519"`)
	}
	return key, nil
}

func (t Target) verifyHost(config *ssh.ClientConfig) error {
	if t.HostKey == "" {
		home, _ := os.UserHomeDir()
		var err error
		if config.HostKeyCallback, err = knownhosts.New(filepath.Join(home, ".ssh", "known_hosts")); err != nil {
			return fmt.Errorf("the machine's key cannot be verified (%w). Write it as host_key", err)
		}
		// A server shows only the first kind of key that it has, so the file's kinds go first.
		for _, kind := range append(knownKinds(config.HostKeyCallback, t.Address), ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSA) {
			config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, algorithmsFor(kind)...)
		}
		return nil
	}
	key, err := ParseHostKey(t.HostKey)
	if err != nil {
		return err
	}
	config.HostKeyCallback, config.HostKeyAlgorithms = ssh.FixedHostKey(key), algorithmsFor(key.Type())
	return nil
}

// knownKinds shows known_hosts a key that nobody has, since only a refusal lists the keys that it wants.
func knownKinds(check ssh.HostKeyCallback, address string) (kinds []string) {
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if refusal, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobodys)); ok {
		for _, known := range refusal.Want {
			kinds = append(kinds, known.Key.Type())
		}
	}
	return kinds
}

func algorithmsFor(kind string) []string {
	if kind == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return []string{kind}
}

// Connect waits up to patience for a machine that is still booting. A wrong host
// key is refused at once.
func Connect(ctx context.Context, t Target, patience time.Duration) (*Machine, error) {
	config := &ssh.ClientConfig{User: cmp.Or(t.User, "root")}
	if err := t.verifyHost(config); err != nil {
		return nil, err
	}
	if t.PrivateKey != "" {
		signer, err := ssh.ParsePrivateKey([]byte(strings.TrimSpace(t.PrivateKey) + "\n"))
		if err != nil {
			return nil, fmt.Errorf("private_key: %w. For a key with a passphrase, leave it out and use an SSH agent", err)
		}
		config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signer)}
	} else {
		conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil, errors.New("there is no private_key, and no SSH agent at SSH_AUTH_SOCK. Give one or the other")
		}
		defer conn.Close()
		config.Auth = []ssh.AuthMethod{ssh.PublicKeysCallback(agent.NewClient(conn).Signers)}
	}
	for deadline := time.Now().Add(patience); ; {
		m, err := dial(ctx, t.Address, *config)
		if !errors.Is(err, ErrUnreachable) || time.Now().After(deadline) || ctx.Err() != nil {
			return m, err
		}
		time.Sleep(time.Second)
	}
}

func dial(ctx context.Context, address string, config ssh.ClientConfig) (*Machine, error) {
	const timeout = 20 * time.Second
	conn, err := (&net.Dialer{Timeout: timeout, KeepAlive: timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	verify, verified, mismatch := config.HostKeyCallback, false, error(nil)
	config.HostKeyCallback = func(host string, from net.Addr, key ssh.PublicKey) error {
		if verified = verify(host, from, key) == nil; !verified {
			mismatch = fmt.Errorf("%s shows the host key %s, which is not the one expected. If that is the right machine, write its key as host_key", host, ssh.FingerprintSHA256(key))
		}
		return mismatch
	}
	_ = conn.SetDeadline(time.Now().Add(timeout))
	secure, channels, requests, err := ssh.NewClientConn(conn, address, &config)
	switch disagreement, _ := errors.AsType[*ssh.AlgorithmNegotiationError](err); {
	case mismatch != nil:
		return nil, mismatch
	case disagreement != nil && disagreement.What == "host key":
		return nil, fmt.Errorf("%s has no host key of the kind expected, only %q. If that is the right machine, write one of its keys as host_key", address, disagreement.RequestedAlgorithms)
	case err != nil && verified:
		return nil, fmt.Errorf("%s did not let %s in: %w", address, config.User, err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	_ = conn.SetDeadline(time.Time{})
	m := &Machine{client: ssh.NewClient(secure, channels, requests)}
	if config.User != "root" {
		m.sudo = "sudo -n "
	}
	return m, nil
}

// Close removes what was uploaded, and hangs up.
func (m *Machine) Close() {
	if m.scratch != "" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_, _ = m.Run(ctx, nil, nil, "rm", "-rf", m.scratch)
	}
	_ = m.client.Close()
}

// Run runs a command as root, and returns its output, which also goes to
// progress if that is set. Secrets belong in stdin.
func (m *Machine) Run(ctx context.Context, stdin io.Reader, progress io.Writer, args ...string) (string, error) {
	session, err := m.client.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _, _ = session.Signal(ssh.SIGTERM), session.Close() })()
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = stdin, &stdout, &stderr
	if progress != nil {
		session.Stdout = io.MultiWriter(&stdout, progress)
	}
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	if err = session.Run(m.sudo + strings.Join(quoted, " ")); err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "sandhub: "))
	}
	return strings.TrimSpace(stdout.String()), err
}

// Upload copies content to a new file that only root can read, and returns its path.
func (m *Machine) Upload(ctx context.Context, content io.Reader) (path string, err error) {
	if m.scratch == "" {
		// Not under /tmp, which may be small, or forbid programs.
		if m.scratch, err = m.Run(ctx, nil, nil, "mktemp", "-d", "/var/lib/sandhub-upload-XXXXXX"); err != nil {
			return "", err
		}
	}
	path = m.scratch + "/" + rand.Text()
	_, err = m.Run(ctx, content, nil, "sh", "-c", `cat >"$0" && chmod 700 "$0"`, path)
	return path, err
}
