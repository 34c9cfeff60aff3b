"""Target images, the scripts that generate them, and the web export's template and host."""
