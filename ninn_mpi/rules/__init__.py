"""Classification rules and the mathematics under them."""
