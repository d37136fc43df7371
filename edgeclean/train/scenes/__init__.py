"""Training scenes: real ground and real litter, recombined at 1 cm a pixel among look-alikes that are not litter."""
