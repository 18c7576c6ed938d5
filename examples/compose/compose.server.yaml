# A public hub, with TLS and Kata. In .env: COMPOSE_FILE=compose.yaml:compose.server.yaml
x-settings: &settings
  SANDHUB_ENDPOINT: https://${SANDHUB_DOMAIN:?Set it in .env to the name of this server, such as lab.example.org.}
  SANDHUB_ADMIN_URL: "" # port 8443 of the same name
  SANDHUB_LISTEN: :443
  SANDHUB_RUNTIME: ${SANDHUB_RUNTIME:-kata}

services:
  hub:
    environment: *settings
    ports: !override ["80:80", "443:443", "8443:8443"]
    sysctls: { net.ipv4.ip_unprivileged_port_start: 0 }
    # So that the doctor, run in this container, finds the hub by the name on its certificate.
    extra_hosts: ["${SANDHUB_DOMAIN}:127.0.0.1"]

  agent:
    environment: *settings
    # To cap a VM, and to lift disk_bandwidth from a sandbox that is killed.
    pid: host
    cgroup: host
    security_opt: [apparmor:unconfined] # Docker's profile may not use D-Bus
    volumes:
      - /sys/fs/cgroup:/sys/fs/cgroup
      - /run/dbus:/var/run/dbus:ro
      # For the doctor to read Kata's settings.
      - /etc/docker:/etc/docker:ro
      - /opt:/opt:ro
