"""The checkers of any pane. All are pure. One that does not concern the occupant simply holds."""
