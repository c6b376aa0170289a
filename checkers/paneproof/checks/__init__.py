"""The obligations that several policies share. All of them are pure."""
