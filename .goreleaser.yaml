version: 2
project_name: syncline

before:
  hooks: [packaging/completions]

builds:
  - main: ./cmd/syncline
    env: [CGO_ENABLED=0]
    targets: [linux_amd64_v1, linux_arm64, linux_arm_7, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/syncline/syncline/internal/version.release=v{{ .Version }}
      - '{{ if eq .Os "linux" }}-X github.com/syncline/syncline/internal/cli.systemConfig=/etc/syncline/syncline.yaml{{ end }}'
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - "*.md"
      - docs
      - completions
      - {src: internal/config/syncline.schema.json, strip_parent: true}
      - {src: packaging/syncline.service, strip_parent: true}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Syncline project
    description: Polls monitoring platforms, runs flows over the readings, and syncs them
    section: net
    recommends: [ca-certificates]
    overrides:
      deb:
        dependencies: [passwd, procps]
      rpm:
        dependencies: [shadow-utils]
    scripts:
      preinstall: packaging/preinstall
      postinstall: packaging/postinstall
      preremove: packaging/preremove
    contents:
      # The directory keeps secrets from all but root and the group.
      - dst: /etc/syncline
        type: dir
        file_info: {mode: 0750, owner: root, group: syncline}
      - {src: packaging/syncline.yaml, dst: /etc/syncline/syncline.yaml, type: "config|noreplace"}
      - {src: packaging/syncline.service, dst: /usr/lib/systemd/system/syncline.service}
      - {src: internal/config/syncline.schema.json, dst: /usr/share/syncline/syncline.schema.json}
      - {src: docs/, dst: /usr/share/doc/syncline/}
      - {src: completions/syncline.bash, dst: /usr/share/bash-completion/completions/syncline}
      - {src: completions/syncline.fish, dst: /usr/share/fish/vendor_completions.d/syncline.fish}
      - {src: completions/syncline.zsh, dst: /usr/share/zsh/vendor-completions/_syncline, packager: deb}
      - {src: completions/syncline.zsh, dst: /usr/share/zsh/site-functions/_syncline, packager: rpm}

changelog:
  disable: true
