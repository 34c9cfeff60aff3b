"""One module for each sidebar panel or dialog."""
