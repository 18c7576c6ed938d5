# `make release` runs this. docs/install.md describes what it makes.
version: 2
project_name: terraform-provider-sandhub

before:
  hooks:
    - make hubserver/internal/pages/static/xterm/LICENSE internal/inner/program/amd64/sandhub-inner.gz internal/inner/program/arm64/sandhub-inner.gz

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &build
    id: hub
    main: ./cmd/sandhub
    binary: bin/sandhub
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [withinner]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # sandhub_host uploads these, so every package has both beside the provider.
  - <<: *build
    id: hosts
    binary: hosts/sandhub_linux_{{ .Arch }}
    goos: [linux]
    no_unique_dist_dir: true
    hooks:
      post: find bin/release/hosts -name sandhub-sql_linux_{{ .Arch }} -exec cp {} dist/hosts ";"
  - <<: *build
    id: nodes
    main: ./cmd/sandhub-node
    binary: hosts/sandhub-node_linux_{{ .Arch }}
    goos: [linux]
    no_unique_dist_dir: true
  - <<: *build
    id: provider
    main: .
    binary: bin/terraform-provider-sandhub
  - <<: *build
    id: registry
    main: .
    binary: terraform-provider-sandhub_v{{ .Version }}

archives:
  # It is laid out as a built clone is, so the same scripts install it.
  - id: archive
    ids: [hub, provider]
    name_template: sandhub_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    files:
      - { src: dist/hosts/*, dst: bin, strip_parent: true }
      - scripts/install
      - scripts/install-provider
      - README.md
      - docs
      # By kind, to leave out the state of anything that was applied here.
      - "{examples,modules}/**/*.{tf,md,tftpl,sh}"
      - examples/*/Dockerfile
  - id: registry
    ids: [registry]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - { src: dist/hosts/*, strip_parent: true }

nfpms:
  - package_name: sandhub
    ids: [hub]
    formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: An isolated, disposable sandbox in the browser for everyone in the room
    maintainer: The sandhub developers
    section: admin
    bindir: /usr
    dependencies: [libstdc++6]
    contents:
      # Links to sandhub-node, and to sandhub-sql if the release has one for this architecture.
      - { type: tree, src: "bin/release/deb_{{ .Arch }}", dst: /usr/bin }
      - src: dist/registry_linux_{{ .Arch }}_*/terraform-provider-sandhub_v*
        dst: &mirror /usr/share/terraform/plugins/registry.terraform.io/sandhub/sandhub/{{ .Version }}/linux_{{ .Arch }}/
      - src: dist/hosts/*
        dst: *mirror
      - type: symlink
        src: ../../../../registry.terraform.io/sandhub/sandhub/{{ .Version }}/linux_{{ .Arch }}
        dst: /usr/share/terraform/plugins/registry.opentofu.org/sandhub/sandhub/{{ .Version }}/linux_{{ .Arch }}

# The registry's list names only the registry's files.
checksum:
  ids: [registry]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files:
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

release:
  disable: true
