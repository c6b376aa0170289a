- id: paneproof-lint
  name: paneproof lint
  description: Check recovery records, snapshots, states and receipts. Needs no Herdr.
  entry: paneproof lint --only-known
  language: python
  # Other programs use these names too, and --only-known skips their files.
  files: (^|/)(record[^/]*\.json|pane\.txt|origin\.json|state\.json(\.(supervision|bootstrap|probes)\.json)?)$|\.paneproof/(history/)?[0-9a-f]{16}\.json$
  # A record is paired with a state only within one run.
  require_serial: true
