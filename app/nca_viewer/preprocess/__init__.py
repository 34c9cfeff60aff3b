"""Converts an input image to a training target, seed cells and a palette.

`pipeline.prepare_picture` runs the stages in order: `image_reader`, `foreground` (by `color_key` or
`segmentation`), then `target` (`framing`, `tone_mapping` and `seed_placement`).

For a sharp target, `input_image` reads the file at full resolution, and `sharp_cutout` gives it
soft edges, by `matting` for a photo and by `drawings` for a logo. `lettering` draws typed text.

Nothing here uses OpenGL. Only `networks` imports torch, and it is loaded only when an image needs
neural segmentation.
"""
