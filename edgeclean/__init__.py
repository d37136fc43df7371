"""Runs a road sweeper's brushes and vacuum only where its camera has seen litter."""

import os

__version__ = "0.1.0"

# OpenCV reads this once, as it loads, and then refuses a larger picture from its header.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "100000000")
