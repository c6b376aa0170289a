"""All that herdr-foreman's jobs need: dispatches, their recovery, probes, and their files."""
