package remote

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sandhub/sandhub/internal/testkit/tcptest"
)

func newKey(t *testing.T, kind string) ssh.Signer {
	t.Helper()
	var key crypto.Signer
	if _, key, _ = ed25519.GenerateKey(nil); kind == ssh.KeyAlgoECDSA256 {
		key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

// serve starts a server that lets anybody in, and runs nothing.
func serve(t *testing.T, hostKeys ...ssh.Signer) Target {
	t.Helper()
	config := &ssh.ServerConfig{NoClientAuth: true}
	for _, key := range hostKeys {
		config.AddHostKey(key)
	}
	address := tcptest.Serve(t, func(conn net.Conn) {
		if secure, _, _, err := ssh.NewServerConn(conn, config); err == nil {
			_ = secure.Wait()
		}
	})
	_, login, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(login, "")
	return Target{Address: address, PrivateKey: string(pem.EncodeToMemory(block))}
}

func TestKnownHostsNeedsOnlyOneOfAMachinesKeys(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	first, second := newKey(t, ssh.KeyAlgoED25519), newKey(t, ssh.KeyAlgoECDSA256)
	target := serve(t, first, second)
	for known, refused := range map[ssh.Signer]bool{first: false, second: false, newKey(t, ssh.KeyAlgoECDSA256): true} {
		line := knownhosts.Line([]string{target.Address}, known.PublicKey())
		if err := errors.Join(os.MkdirAll(home+"/.ssh", 0o700), os.WriteFile(home+"/.ssh/known_hosts", []byte(line+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		machine, err := Connect(t.Context(), target, 0)
		if err == nil {
			machine.Close()
		}
		if (err != nil) != refused || (refused && !strings.Contains(err.Error(), "not the one expected")) {
			t.Errorf("%s gives %v", line, err)
		}
	}
}

func TestAHostKeyOfAnotherKindIsNotWaitedOut(t *testing.T) {
	target := serve(t, newKey(t, ssh.KeyAlgoED25519))
	target.HostKey = string(ssh.MarshalAuthorizedKey(newKey(t, ssh.KeyAlgoECDSA256).PublicKey()))
	if _, err := Connect(t.Context(), target, 0); errors.Is(err, ErrUnreachable) || !strings.Contains(fmt.Sprint(err), `only ["ssh-ed25519"]`) {
		t.Errorf("got %v", err)
	}
}
