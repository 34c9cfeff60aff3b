"""Shaders, one file for each pass."""
