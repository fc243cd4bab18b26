version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, intrange, misspell, nilnesserr, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # What was written is closed explicitly; a deferred close only frees.
      - linters: [errcheck]
        source: '^\s*defer '
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
    goimports:
      local-prefixes: [github.com/syncline/syncline]
run:
  allow-serial-runners: true
