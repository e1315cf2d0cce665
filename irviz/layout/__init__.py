"""Coordinates and edge routes for boxes and ports."""
