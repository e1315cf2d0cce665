"""Ops that only move elements about: transposes, packs, reshapes, slices and their kin."""
