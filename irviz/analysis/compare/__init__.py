"""Comparing two runs: of two compilers, or of one with and without a step."""
