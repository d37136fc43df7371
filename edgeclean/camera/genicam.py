"""A GenICam camera through harvesters and any GenTL producer."""

from __future__ import annotations

import math
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from genicam.genapi import GenericException as FeatureError
from genicam.gentl import GenericException as TransportError
from harvesters.core import Harvester

from edgeclean.camera.clock import CameraClock
from edgeclean.camera.frame import TO_BGR, Frame
from edgeclean.errors import DeviceError, InputError
from edgeclean.profile import CameraSettings

_ERRORS = (FeatureError, TransportError)
_LAYOUTS = {**{f"{name}8": name for name in TO_BGR}, "RGB8Packed": "RGB", "BGR8Packed": "BGR"}
_POLL_S = 0.002
_LATCH_EVERY_S = 20.0
# DALSA's names, then the standard's, then GigE Vision's.
_LATCHES = (
    ("timestampControlLatch", "timestampValue"),
    ("TimestampLatch", "TimestampLatchValue"),
    ("GevTimestampControlLatch", "GevTimestampValue"),
)


class GenICamCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self._harvester, self._acquirer = Harvester(), None
        self._clock, self._latched_s, self._lag_s = CameraClock(), -math.inf, 0.0
        try:
            self._open(settings)
        except BaseException as error:
            self.close()
            if isinstance(error, (*_ERRORS, OSError)):
                raise DeviceError(
                    f"The camera would not open: {error}. Close any other program that uses it."
                ) from None
            raise

    def _open(self, settings: CameraSettings) -> None:
        for producer in _producers(settings):
            self._harvester.add_file(str(producer), check_existence=True, check_validity=True)
        self._harvester.update()
        serials = [device.serial_number for device in self._harvester.device_info_list]
        if not serials or settings.serial not in (None, *serials):
            raise DeviceError(
                f"The camera was not found; the producer sees {', '.join(serials) or 'none'}. Check its power, its "
                "cable, that it is on this port's subnet, and camera.serial."
            )
        self._acquirer = acquirer = self._harvester.create(serials.index(settings.serial or serials[0]))
        assert acquirer is not None
        self._nodes = acquirer.remote_device.node_map
        self.description = f"{self._read('DeviceModelName') or 'camera'} {settings.serial or serials[0]}"
        with suppress(*_ERRORS, AttributeError):  # a client that was killed leaves the camera streaming to nobody
            self._nodes.AcquisitionStop.execute()
        self._configure(settings)
        with suppress(*_ERRORS, AttributeError):
            acquirer.data_streams[0].node_map.StreamBufferHandlingMode.value = "NewestOnly"
        acquirer.timeout_period_on_update_event_data_call = 0  # harvesters holds the GIL while it waits
        self._ticks_hz = self._read("timestampTickFrequency") or self._read("GevTimestampTickFrequency") or 1e9
        self._exposure_s = min(self._read("ExposureTime") or 0, settings.max_exposure_us) / 1e6
        if self._read("GevLinkSpeed"):  # a frame is on the wire for this long before it arrives
            self._lag_s = self._read("PayloadSize") * 8 / (self._read("GevLinkSpeed") * 1e6)
        acquirer.start()

    def _configure(self, settings: CameraSettings) -> None:
        self._offer("Off", "TriggerMode")
        self._offer(False, "turboTransferEnable")
        self._offer("Programmable", "acquisitionFrameRateControlMode")
        self._offer(True, "AcquisitionFrameRateEnable")
        if settings.pixel_format:
            self._insist("PixelFormat", settings.pixel_format)
        if settings.packet_size:
            self._insist("GevSCPSPacketSize", settings.packet_size)
        self._offer(settings.frame_rate, "AcquisitionFrameRate", "AcquisitionFrameRateAbs")
        if settings.auto_brightness:
            self._offer("Active", "autoBrightnessMode")
            self._offer("Continuous", "ExposureAuto")
            self._offer("Continuous", "GainAuto")
        caps = ("exposureAutoMaxValue", "AutoExposureTimeUpperLimit", "AutoExposureExposureTimeUpperLimit")
        if not (settings.auto_brightness and self._offer(settings.max_exposure_us, *caps, "ExposureAutoMax")):
            self._offer("Off", "ExposureAuto")  # uncapped, it would blur small litter away at dusk
            for name in ("ExposureTime", "ExposureTimeAbs"):
                self._offer(min(self._read(name) or math.inf, settings.max_exposure_us), name)
        for name, value in settings.features.items():
            self._insist(name, value)

    def _read(self, name: str) -> Any:
        with suppress(*_ERRORS, AttributeError):
            return getattr(self._nodes, name).value

    def _offer(self, value: Any, *names: str) -> bool:
        """Set the first of these features that the camera has, within its range."""
        for name in names:
            with suppress(*_ERRORS, AttributeError, TypeError):
                node = getattr(self._nodes, name)
                node.value = type(node.value)(min(max(value, node.min), node.max)) if type(value) is float else value
                return True
        return False

    def _insist(self, name: str, value: Any) -> None:
        try:
            getattr(self._nodes, name).value = value
        except (*_ERRORS, AttributeError, TypeError) as error:
            raise InputError(
                f"The camera refused {name} = {value!r} ({error}). Check the name, whose letter case matters, and "
                "the value in the camera's manual."
            ) from None

    def grab(self, timeout_s: float) -> Frame | None:
        deadline_s = time.monotonic() + timeout_s
        try:
            while (buffer := self._fetch()) is None:
                if time.monotonic() > deadline_s:
                    return None
                time.sleep(_POLL_S)
            while (newer := self._fetch()) is not None:  # some producers ignore NewestOnly
                buffer.queue()
                buffer = newer
            with buffer:
                return self._frame(buffer)
        except _ERRORS as error:
            raise DeviceError(f"The camera failed: {error}. Check its cable and power.") from None

    def _fetch(self) -> Any:
        assert self._acquirer is not None
        return self._acquirer.try_fetch(timeout=0.0001)

    def _frame(self, buffer: Any) -> Frame:
        arrived_s, picture = time.monotonic(), buffer.payload.components[0]
        if picture.data_format not in _LAYOUTS:
            raise InputError(f"The camera sends {picture.data_format}. Set camera.pixel_format to BayerRG8 or Mono8.")
        pixels = picture.data.reshape(picture.height, picture.width, -1).squeeze().copy()
        ticks = 0
        with suppress(*_ERRORS):
            ticks = buffer.module.timestamp
        if ticks and arrived_s > self._latched_s + _LATCH_EVERY_S:
            self._latch()
        began_s = self._clock.convert(ticks / self._ticks_hz, arrived_s - self._lag_s - self._exposure_s)
        return Frame(began_s + self._exposure_s / 2, pixels, _LAYOUTS[picture.data_format])

    def _latch(self) -> None:
        self._latched_s = time.monotonic()
        for command, value in _LATCHES:
            with suppress(*_ERRORS, AttributeError):
                getattr(self._nodes, command).execute()
                now_s = (self._latched_s + time.monotonic()) / 2
                self._clock.pin(getattr(self._nodes, value).value / self._ticks_hz, now_s)
                return

    def close(self) -> None:
        for step in (self._acquirer and self._acquirer.destroy, self._harvester.reset):
            with suppress(*_ERRORS):  # a dead camera raises here, and there is nothing left to ask of it
                if step:
                    step()


def _producers(settings: CameraSettings) -> list[Path]:
    if settings.producer and not settings.producer.is_file():
        raise InputError(f"{settings.producer} does not exist. Set camera.producer to your camera vendor's .cti file.")
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    found = (
        [settings.producer] if settings.producer else [cti for f in folders for cti in sorted(Path(f).glob("*.cti"))]
    )
    if not found:
        raise InputError("No GenTL producer is known. Set camera.producer in the profile to your vendor's .cti file.")
    return found
