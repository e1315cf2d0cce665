"""Opening whatever the user has as a document of traces."""
