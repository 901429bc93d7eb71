"""The papers' findings as data, and what cubes say of them."""
