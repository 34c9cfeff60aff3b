"""The window and its widgets. This is the only package that imports imgui."""
