"""Opening the camera that a profile names."""

from __future__ import annotations

from contextlib import closing

from edgeclean.camera.files import FileCamera
from edgeclean.camera.frame import Camera, Frame
from edgeclean.errors import DeviceError
from edgeclean.profile import CameraSettings


def open_camera(settings: CameraSettings) -> Camera:
    if settings.source:
        return FileCamera(settings.source, settings.frame_rate)
    from edgeclean.camera.genicam import GenICamCamera

    return GenICamCamera(settings)


def sample_frames(settings: CameraSettings, count: int) -> list[Frame]:
    """Up to `count` frames in a row. The last has had longest for its brightness to settle."""
    frames: list[Frame] = []
    with closing(open_camera(settings)) as camera:
        while len(frames) < count and (frame := camera.grab(3.0 if not frames else 0.5)):
            frames.append(frame)
    if not frames:
        raise DeviceError("The camera opened but sent no whole frame. Lower camera.packet_size to the port's MTU.")
    return frames
