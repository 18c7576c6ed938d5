version: "2"

run:
  build-tags: [e2e, vm, duckdb_arrow]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sandhub/sandhub]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: none
  enable:
    - depguard
    - errcheck
    - errorlint
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # The defaults, less ST1005: errors that people read are whole sentences.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
    depguard:
      rules:
        nomad-licence:
          list-mode: lax
          allow: [github.com/hashicorp/nomad/api]
          deny:
            - pkg: github.com/hashicorp/nomad
              desc: the main Nomad module's licence does not suit; use nomad/api
        hub:
          files: ["${base-path}/hubserver/**"]
          deny:
            - pkg: github.com/sandhub/sandhub/nomad
              desc: the hub knows runners only as sandbox.Runner; cmd/sandhub joins them
            - pkg: github.com/sandhub/sandhub/provider
              desc: the provider imports the hub's API, never the reverse
        api:
          files: ["${base-path}/hubserver/api/**", "!$test"]
          list-mode: lax
          allow: [github.com/sandhub/sandhub/internal/definition/wire]
          deny:
            - pkg: github.com/sandhub/sandhub
              desc: hubserver/api stays light, and imports only the wire types
        wire:
          files: ["${base-path}/internal/definition/wire/**"]
          list-mode: strict
          allow: [$gostd]
        provider:
          files: ["${base-path}/provider/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/sandhub/sandhub/hubserver/api
            - github.com/sandhub/sandhub/internal/config
            - github.com/sandhub/sandhub/internal/definition/fields
            - github.com/sandhub/sandhub/internal/setup/hostspec
            - github.com/sandhub/sandhub/internal/definition/identity
            - github.com/sandhub/sandhub/internal/setup/remote
            - github.com/sandhub/sandhub/internal/definition/prefix
            - github.com/sandhub/sandhub/internal/definition/profile
            - github.com/sandhub/sandhub/internal/definition/workshop
            - github.com/sandhub/sandhub/provider
          deny:
            - pkg: github.com/sandhub/sandhub
              desc: the provider reaches the hub only through hubserver/api, and shares only its validation
        runners:
          files:
            - ${base-path}/nomad/**
            - ${base-path}/internal/runner/**
            - ${base-path}/internal/node/**
            - ${base-path}/internal/sandbox/**
          deny:
            - pkg: github.com/sandhub/sandhub/hubserver
              desc: a runner knows nothing of the hub
            - pkg: github.com/sandhub/sandhub/provider
              desc: a runner knows nothing of the provider
        node:
          files: ["${base-path}/internal/node/**", "${base-path}/internal/runner/**", "${base-path}/internal/sandbox/**"]
          deny:
            - pkg: github.com/sandhub/sandhub/nomad
              desc: the Nomad runner uses the node's packages, never the reverse
            - pkg: github.com/sandhub/sandhub/internal/setup
              desc: set-up installs a node, which knows nothing of it
        inner:
          files: ["${base-path}/internal/inner/**", "${base-path}/cmd/sandhub-inner/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/creack/pty, github.com/sandhub/sandhub/internal/inner, golang.org/x/sys/unix]
        inner-size:
          files: ["${base-path}/internal/inner/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: net/http, desc: &lean every sandbox pays for the inner agent's memory }
            - { pkg: crypto/tls, desc: *lean }
        testkit:
          files: ["!$test", "!${base-path}/internal/testkit/**"]
          deny:
            - pkg: github.com/sandhub/sandhub/internal/testkit
              desc: only tests use the test kit
        definition:
          files: ["${base-path}/internal/definition/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/agext/levenshtein
            - github.com/distribution/reference
            - github.com/sandhub/sandhub/internal/definition
            - k8s.io/apimachinery/pkg/api/resource
        definition-io:
          files: ["${base-path}/internal/definition/**", "!$test"]
          list-mode: lax
          allow: [net/netip, net/url]
          deny:
            - { pkg: crypto/tls, desc: &no-io a definition does no I/O }
            - { pkg: database, desc: *no-io }
            - { pkg: io/fs, desc: *no-io }
            - { pkg: io/ioutil, desc: *no-io }
            - { pkg: log, desc: *no-io }
            - { pkg: net, desc: a definition does no I/O; parse addresses with net/netip }
            - { pkg: os, desc: *no-io }
            - { pkg: path/filepath, desc: *no-io }
            - { pkg: syscall, desc: *no-io }
