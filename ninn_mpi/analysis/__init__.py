"""What a cube says."""
