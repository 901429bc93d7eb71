"""Where training and test sets come from."""
