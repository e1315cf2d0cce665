"""Coordinates and edge routes, for boxes and arrows that could be anything."""
