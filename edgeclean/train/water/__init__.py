"""The detector's data, scenes and loss."""
