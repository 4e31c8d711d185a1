"""What every layer shares: errors, limits, units, and the safe handling of text and files."""
