"""Compares three NCAs and a diffusion inpainter, trained on one target and given the same damage.

`experiment.compare` trains the `methods`, records its progress in a `manifest`, and writes a
`report` of their `evaluation`.
"""
