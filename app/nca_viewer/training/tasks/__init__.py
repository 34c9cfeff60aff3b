"""Training tasks. Each defines initial states, a loss and a validation."""
