"""CAN: from frames to readings, and from decisions to frames."""
