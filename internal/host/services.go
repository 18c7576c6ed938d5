package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os/user"

	"github.com/sandhub/sandhub/internal/hostspec"
)

const (
	webCert = etcDir + "/web/cert.pem"
	webKey  = etcDir + "/web/key.pem"
)

func userStep() step {
	return step{
		name: "add the user " + hubUser,
		done: func(context.Context) bool {
			_, err := user.Lookup(hubUser)
			return err == nil
		},
		apply: func(ctx context.Context) error {
			return runAll(ctx, []string{"useradd", "--system", "--user-group", "--home-dir", dataDir, "--shell", "/usr/sbin/nologin", hubUser})
		},
	}
}

func (m *machine) sandhubSteps() []step {
	common := []string{hostspec.Binary, configFile, nomadCerts + "cli.pem"}
	steps := []step{
		filesStep("write sandhub's config, secrets and units", m.sandhubFiles),
		m.serviceStep(agentUnit, append([]string{unitDir + "/" + agentUnit, agentEnvFile, agentCerts + "node.pem"}, common...), m.nodeIsFit),
	}
	if m.invited != nil {
		return steps
	}
	return append(steps, m.serviceStep(hubUnit, append([]string{unitDir + "/" + hubUnit, hubEnvFile, googleFile, hostspec.SQLBinary}, common...), func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", m.localAddress())
		if err != nil {
			return err
		}
		return errors.Join(conn.Close(), runAll(ctx, []string{"systemctl", "is-active", hubUnit}))
	}))
}

func (m *machine) sandhubFiles() ([]file, error) {
	nomadEnv := func(token string) map[string]string {
		return map[string]string{
			"NOMAD_TOKEN": token, "NOMAD_CACERT": nomadCerts + "ca.pem",
			"NOMAD_CLIENT_CERT": nomadCerts + "cli.pem", "NOMAD_CLIENT_KEY": nomadCerts + "cli.key",
		}
	}
	preparation := ""
	if m.uses("kata") {
		preparation = kataPreparation
	}
	agentEnv, err := envFile(agentEnvFile, nomadEnv(m.nodeToken()))
	files := []file{{configFile, m.file, 0o640, true}, agentEnv, unitFile(agentUnit, fmt.Sprintf(agentService, preparation))}
	if m.invited != nil || err != nil {
		return files, err
	}
	secrets := m.spec.Secrets
	variables := map[string]string{
		"SANDHUB_API_TOKEN": secrets.APIToken, "SANDHUB_WORKSHOP_KEY": secrets.WorkshopKey,
		"SANDHUB_ADMIN_KEY": secrets.AdminKey, "SANDHUB_OIDC_CLIENT_SECRET": secrets.OIDCClientSecret,
	}
	maps.Copy(variables, nomadEnv(m.record.NomadTokens.Hub))
	maps.Copy(variables, cloudVariables(secrets.Cloud))
	if secrets.Cloud.GoogleCredentials != "" || exists(googleFile) { // one that is withdrawn is emptied
		files = append(files, file{googleFile, []byte(secrets.Cloud.GoogleCredentials), 0o640, true})
	}
	hubEnv, err := envFile(hubEnvFile, variables)
	if secrets.TLSCert != "" {
		files = append(files, file{webKey, []byte(secrets.TLSKey), 0o640, true}, file{webCert, []byte(secrets.TLSCert), 0o644, false})
	}
	return append(files, hubEnv, unitFile(hubUnit, hubUnitText(m.config.WarehouseFolder))), err
}

// localAddress is where the hub is reached from its own machine.
func (m *machine) localAddress() string {
	host, port, _ := net.SplitHostPort(m.config.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
