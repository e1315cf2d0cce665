"""Display lists as files."""
