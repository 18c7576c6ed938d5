# A hub on this machine's loopback. compose.server.yaml turns it into a public one.
name: sandhub

x-service: &service
  image: ${SANDHUB_HUB_IMAGE:-localhost/sandhub}
  pull_policy: never # `make image` builds it
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: { driver: local } # which rotates

# What config/sandhub.hcl reads. Those with no value here pass from .env if they are set.
x-settings: &settings
  SANDHUB_ENDPOINT: http://localhost:${SANDHUB_PORT:-8000}
  SANDHUB_ADMIN_URL: http://admin.localhost:${SANDHUB_PORT:-8000}
  SANDHUB_LISTEN: :${SANDHUB_PORT:-8000}
  SANDHUB_RUNTIME: ${SANDHUB_RUNTIME:-runc}
  SANDHUB_ADMINS: ${SANDHUB_ADMINS-admin}
  SANDHUB_IMAGE:
  SANDHUB_CPU:
  SANDHUB_CPU_RESERVE: ${SANDHUB_CPU_RESERVE-100m}
  SANDHUB_MEMORY:
  SANDHUB_DISK:
  SANDHUB_EGRESS:
  SANDHUB_IDLE_TIMEOUT:
  SANDHUB_APP_PORT:
  SANDHUB_START_PATH:
  SANDHUB_SEATS:
  SANDHUB_MAX_STARTS:

services:
  hub:
    <<: *service
    depends_on: [agent]
    environment:
      <<: *settings
      SANDHUB_WORKSHOP_KEY: ${SANDHUB_WORKSHOP_KEY:?Set it in .env to the key that people will type.}
      SANDHUB_API_TOKEN: ${SANDHUB_API_TOKEN:?Set it in .env to a long random text, as from openssl rand -hex 16.}
      SANDHUB_ADMIN_KEY:
      SANDHUB_OIDC_CLIENT_SECRET:
    ports:
      - { host_ip: 127.0.0.1, published: "${SANDHUB_PORT:-8000}", target: "${SANDHUB_PORT:-8000}" }
    volumes:
      - ./config:/etc/sandhub:ro
      - data:/var/lib/sandhub
      - socket:/run/sandhub:ro

  agent:
    <<: *service
    command: [sandhub-node, node, --config, /etc/sandhub/sandhub.hcl]
    environment: *settings
    user: "0:0"
    group_add: ["65532"] # to hand its socket to the hub's group
    network_mode: host
    cap_add: [NET_ADMIN, NET_BIND_SERVICE, SYS_ADMIN]
    volumes:
      - ./config:/etc/sandhub:ro
      - socket:/run/sandhub
      - type: bind
        source: ${SANDHUB_DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
        bind: { create_host_path: false }
      # The agent and Docker name these paths to each other, so they are the same inside.
      - type: bind
        source: &exec-root ${SANDHUB_DOCKER_EXEC_ROOT:-/var/run/docker} # for netns, which a new daemon has yet to make
        target: *exec-root
        read_only: true
        bind: { propagation: rslave, create_host_path: false }
      - type: bind
        source: &data-root ${SANDHUB_DOCKER_DATA_ROOT:-/var/lib/docker}
        target: *data-root
        bind: { create_host_path: false }
      - /var/lib/sandhub-environments:/var/lib/sandhub-environments
      - /var/lib/sandhub-node:/var/lib/sandhub-node

volumes:
  data:
  socket:
