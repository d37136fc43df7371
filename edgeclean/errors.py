"""The errors that edgeclean raises on purpose. Each message names the thing, the cause and the next step."""


class EdgecleanError(Exception):
    """Shown to the user as one message, with no traceback."""


class InputError(EdgecleanError):
    """A file or an option cannot be used as it is."""


class DeviceError(EdgecleanError):
    """The camera, the bus or the GPU would not open, or failed while running."""


class BadOutputError(DeviceError):
    """One frame's result is unusable. The next may be fine."""
