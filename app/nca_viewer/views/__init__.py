"""Renders a state to pixels: views, themes and the camera."""
