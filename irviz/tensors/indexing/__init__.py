"""Indexing maps, einsums and the loop nests of structured ops."""
