"""The files in herdr-foreman's formats: where they are, how they are read, and how they change."""
