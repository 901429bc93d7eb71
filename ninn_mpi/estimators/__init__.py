"""scikit-learn faces over `rules`, with no mathematics of their own."""
