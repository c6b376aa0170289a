"""The files shared with herdr-foreman: where they are, their locks, and how they change."""
