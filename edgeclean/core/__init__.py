"""Values and a time in, values out: no I/O, clock or threads. The daemon, replay and the simulator share it."""
