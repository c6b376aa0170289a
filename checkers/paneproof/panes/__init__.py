"""Any pane, whoever started it: `check`, `close`, `sweep`, `closed`, `restore` and `pin`."""
