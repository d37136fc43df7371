"""The shell that runs on the truck: threads, devices, the clock and the disk, round the core."""
