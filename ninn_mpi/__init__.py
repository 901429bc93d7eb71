"""Small-sample classifier studies by simulation."""
