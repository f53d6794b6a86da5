version: "2"

run:
  timeout: 10m
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      # In lax mode the longer prefix wins, so each folder may import
      # any library, and of this module only what it lists.
      rules:
        shared:
          list-mode: lax
          files: ["${base-path}/shared/**"]
          allow:
            - github.com/millrace/millrace/shared
          deny: &module
            - pkg: github.com/millrace/millrace
              desc: a layer imports only shared/ and itself, and shared/ imports no layer
        ingest:
          list-mode: lax
          files: ["${base-path}/ingest/**"]
          allow:
            - github.com/millrace/millrace/shared
            - github.com/millrace/millrace/ingest
          deny: *module
        batchlayer:
          list-mode: lax
          files: ["${base-path}/batchlayer/**"]
          allow:
            - github.com/millrace/millrace/shared
            - github.com/millrace/millrace/batchlayer
          deny: *module
        speedlayer:
          list-mode: lax
          files: ["${base-path}/speedlayer/**"]
          allow:
            - github.com/millrace/millrace/shared
            - github.com/millrace/millrace/speedlayer
          deny: *module
        servinglayer:
          list-mode: lax
          files: ["${base-path}/servinglayer/**"]
          allow:
            - github.com/millrace/millrace/shared
            - github.com/millrace/millrace/servinglayer
          deny: *module
        querylayer:
          list-mode: lax
          files: ["${base-path}/querylayer/**"]
          allow:
            - github.com/millrace/millrace/shared
            - github.com/millrace/millrace/querylayer
          deny: *module
    gocritic:
      disabled-checks: [appendAssign, argOrder, ifElseChain]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: dot-imports
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
  uniq-by-line: false
