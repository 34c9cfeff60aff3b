"""Evaluation metrics for models, and step benchmarks for the engine."""
