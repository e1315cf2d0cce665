"""What to show: the union of several steps, its nodes and groups, and queries over dataflow."""
