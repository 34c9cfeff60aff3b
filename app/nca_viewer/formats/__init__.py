"""Readers and writers for the native file formats, and readers for third-party ones. No OpenGL."""
