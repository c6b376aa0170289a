- id: paneproof-lint
  name: paneproof lint
  description: Check recovery records, snapshots, states and receipts. Needs no Herdr.
  entry: paneproof lint
  language: python
  # Lint reports a named file of no known kind, so only the usual names are passed to it.
  files: (^|/)(record[^/]*\.json|pane\.txt|origin\.json|state\.json(\.(supervision|bootstrap|probes)\.json)?)$|\.paneproof/[0-9a-f]{16}\.json$
  # A record is paired with a state only within one run.
  require_serial: true
