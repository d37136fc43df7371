"""From a camera picture to a sighting on the ground."""
