"""What `apply` and `measure` share: starting an agent in a new pane, and sending it input."""
