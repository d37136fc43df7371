"""Pages for a browser: the live view, and the small server that the calibration page shares."""
