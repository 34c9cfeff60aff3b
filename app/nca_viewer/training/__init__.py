"""Training: the loop, trainer, sample pool and tasks. torch is imported only when a job starts."""
