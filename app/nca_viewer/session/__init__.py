"""All that a window needs, except imgui: pace, history, panes, the gallery and slow jobs."""
