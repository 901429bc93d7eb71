"""The `ninn` command."""
