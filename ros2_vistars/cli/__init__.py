"""The `vistars` command."""
