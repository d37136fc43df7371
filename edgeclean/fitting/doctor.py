"""Checking a profile against the truck. Nothing is sent on the bus."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Iterator, NamedTuple

import can
import numpy as np

from edgeclean.bus.link import open_bus
from edgeclean.camera.sources import sample_frames
from edgeclean.core.control import Blind
from edgeclean.core.odometry import Motion
from edgeclean.errors import DeviceError, EdgecleanError
from edgeclean.inference.backends import open_backend
from edgeclean.inference.verify import verify
from edgeclean.pilot import Pilot
from edgeclean.profile import Profile
from edgeclean.vision.calibration import Calibration
from edgeclean.vision.perception import Perception
from edgeclean.vision.topview import place

_SHOWN = {"speed": (3.6, " km/h"), "steering": (180 / math.pi, "°"), "yaw_rate": (180 / math.pi, "°/s")}


class Check(NamedTuple):
    subject: str
    state: str
    """ok, note or FAIL."""
    detail: str


def examine(path: Path, listen_s: float) -> Iterator[Check]:
    try:
        profile = Profile.load(path)
        pilot = Pilot(profile)
    except EdgecleanError as error:
        yield Check("profile", "FAIL", str(error))
        return
    yield Check("profile", "ok", f"{len(profile.actuators)} tools; {'listen-only' if profile.listen_only else 'auto'}")
    steps = {"calibration": _calibration(profile), "camera": _camera(profile), "network": _network(profile)}
    healthy = True
    for subject, checks in {**steps, "picture": _picture(profile), "CAN": _bus(pilot, listen_s)}.items():
        try:
            if healthy or subject != "picture":
                yield from (Check(name or subject, state, detail) for name, state, detail in checks)
        except EdgecleanError as error:
            healthy = False
            yield Check(subject, "FAIL", str(error))


def _calibration(profile: Profile) -> Iterator[Check]:
    calibration = Calibration.load(profile.calibration)
    window = place(calibration)
    error = "unchecked: use six marks" if calibration.error_cm is None else f"error {calibration.error_cm:.1f} cm"
    yield Check(
        "", "ok" if calibration.error_cm is not None else "note", f"sees from {window.near_m:.1f} m ahead; {error}"
    )


def _camera(profile: Profile) -> Iterator[Check]:
    frames = sample_frames(profile.camera, 10)
    rate = (len(frames) - 1) / max(frames[-1].time_s - frames[0].time_s, 1e-3)
    height, width = frames[0].pixels.shape[:2]
    detail = f"{width} x {height} {frames[0].layout}, {rate:.0f} frames a second"
    slow = rate < profile.camera.frame_rate / 2
    yield Check("", "note" if slow else "ok", detail + (". Check the link's speed and camera.packet_size." * slow))


def _network(profile: Profile) -> Iterator[Check]:
    with closing(open_backend(profile.network)) as backend:
        yield Check("", "ok", f"{backend.info.network}, {backend.name}, {verify(backend, 5).median_ms:.0f} ms a frame")


def _picture(profile: Profile) -> Iterator[Check]:
    frame = sample_frames(profile.camera, 10)[-1]
    with closing(open_backend(profile.network)) as backend:
        perception = Perception(backend, Calibration.load(profile.calibration), profile)
        result = perception.perceive(0, perception.eyes.prepare(frame, perception.eyes.blank()), Motion())
    if isinstance(result, Blind):
        raise DeviceError(f"{result.cause.told}. Check the lens cap, the focus and the aperture, with road in view.")
    yield Check("", "ok", "the ground is clear to see")


def _bus(pilot: Pilot, listen_s: float) -> Iterator[Check]:
    settings, readings, senders, seen = pilot.profile.can, defaultdict(list), set(), set()
    with open_bus(settings) as bus:
        deadline_s = time.monotonic() + listen_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            try:
                frame = bus.recv(left_s)
            except can.CanError as error:
                raise DeviceError(
                    f"{settings.channel} failed: {error}. Run `systemctl restart edgeclean-can`."
                ) from None
            if frame is not None and not frame.is_error_frame:
                senders.add(frame.arbitration_id & 0xFF if frame.is_extended_id else None)
                seen.update(pilot.decoder.carried_by(frame))
                for reading in pilot.decoder.decode(frame, time.monotonic()):
                    readings[reading.name].append(reading)
    if not senders:
        raise DeviceError(
            f"{settings.channel} is silent. Check the ignition, the bit rate, the wiring and termination."
        )
    if pilot.encoder.claim and settings.address in senders:
        yield Check("address", "FAIL", f"{settings.address} is in use. Stop the service, or change can.address.")
    required = {"speed", "sweep_switch"} | {key for key in settings.model_fields_set if getattr(settings, key)}
    required |= {f"{key}:{t.name}" for t in pilot.profile.actuators for key in ("switch", "power") if getattr(t, key)}
    for each in pilot.decoder.inputs:
        if readings[each.name]:
            (factor, unit), last = _SHOWN.get(each.name, (1, "")), readings[each.name][-1]
            times_s = [reading.time_s for reading in readings[each.name]]
            rate = (len(times_s) - 1) / np.ptp(times_s) if len(times_s) > 1 else 1 / listen_s
            yield Check(each.name, "ok", f"{each.found.name} = {last.value * factor:.4g}{unit}, {rate:.0f} a second")
        elif each.useless:
            advice = "Name its reverse value R in the DBC, or give a signal that is 1 in reverse as can.reverse."
            yield Check(each.name, "FAIL", f"{each.found.name} cannot show reverse, so it is not used. {advice}")
        elif each.name in required:
            why = "holds only error or not-available values" if each.name in seen else "was not heard"
            yield Check(each.name, "FAIL", f"{each.found.name} {why}. Start the engine, or name another signal.")
    if not (readings["steering"] or readings["yaw_rate"]):
        yield Check("steering", "note", "None, so margins are wider and tight bends may be missed. Set can.steering.")
    if not (readings["gear"] or readings["reverse"] or pilot.profile.vehicle.controller_handles_reverse):
        advice = "None, so auto will not start. Set can.gear, can.reverse or vehicle.controller_handles_reverse."
        yield Check("direction", "note" if pilot.profile.listen_only else "FAIL", advice)
