version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - testifylint
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocritic:
      disabled-checks:
        - appendAssign # appending to a slice from an arena is how one is filled
        - dupSubExpr # cgo's generated code trips it
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # cgo wants an exported function's comment to end in //export, and the header documents it.
      - path: ^capi/
        linters: [revive]
        text: "^(var-naming|exported):"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [lakeio]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
