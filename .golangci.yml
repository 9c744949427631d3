version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    staticcheck:
      checks: [all, -ST1000, -ST1005] # messages may start with a name such as Kafka
    depguard:
      # Each folder imports only from those above it in docs/design.md. Tests may reach further.
      rules:
        abi: {files: ["${base-path}/abi/**", "!$test"], list-mode: strict, allow: [$gostd]}
        sdk:
          files: ["${base-path}/sdk/**", "${base-path}/udfs/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/weirstream/weir/abi, github.com/weirstream/weir/sdk]
        record:
          files: ["${base-path}/record/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/plan
            - pkg: github.com/weirstream/weir/operators
            - pkg: github.com/weirstream/weir/formats
            - pkg: github.com/weirstream/weir/connectors
            - pkg: github.com/weirstream/weir/host
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        plan:
          files: ["${base-path}/plan/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/operators
            - pkg: github.com/weirstream/weir/formats
            - pkg: github.com/weirstream/weir/connectors
            - pkg: github.com/weirstream/weir/host
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        operators:
          files: ["${base-path}/operators/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/formats
            - pkg: github.com/weirstream/weir/connectors
            - pkg: github.com/weirstream/weir/host
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        formats:
          files: ["${base-path}/formats/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/connectors
            - pkg: github.com/weirstream/weir/host
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        connectors:
          files: ["${base-path}/connectors/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/host
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        host:
          files: ["${base-path}/host/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/sql
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        sql:
          files: ["${base-path}/sql/**", "!$test"]
          deny:
            - pkg: github.com/weirstream/weir/internal
            - pkg: github.com/twmb/franz-go
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/twmb/franz-go
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [revive], text: "exported method .* should have comment"}
formatters:
  enable: [gofmt]
