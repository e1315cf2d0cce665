"""Lit tests: making one of a step, running one, and updating its CHECK lines."""
