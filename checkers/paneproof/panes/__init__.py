"""Any pane, whoever started it: checking, sleeping, closing and restoring it, and its receipts."""
