"""What every layer shares: records, geometry, settings and errors."""
