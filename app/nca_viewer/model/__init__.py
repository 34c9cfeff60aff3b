"""Data types for rules, weights and models, and their metrics. No file I/O, OpenGL or torch."""
