# These run the `baton` that is on the PATH. It spreads the files over the processors itself.
- id: baton-fmt
  name: baton fmt
  description: Format Relay files.
  entry: baton fmt --force-exclude
  language: system
  files: \.(relay|rly)$
  require_serial: true
- id: baton-lint
  name: baton lint
  description: Report type errors and likely mistakes in Relay files.
  entry: baton lint --force-exclude
  language: system
  files: \.(relay|rly)$
  require_serial: true
- id: baton-check
  name: baton check
  description: Parse and type-check Relay files.
  entry: baton check --force-exclude
  language: system
  files: \.(relay|rly)$
  require_serial: true
