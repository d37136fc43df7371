"""The core with the bus's words on either side: CAN frames and sightings in, CAN frames out. Still no I/O."""

from __future__ import annotations

from typing import Sequence

import can

from edgeclean.bus.dbc import Catalogue
from edgeclean.bus.decode import Decoder
from edgeclean.bus.encode import Encoder
from edgeclean.core.control import Core, Decision
from edgeclean.core.faults import Cause
from edgeclean.core.ledger import Ledger
from edgeclean.profile import Profile


class Pilot:
    def __init__(self, profile: Profile, assume_forward: bool = False) -> None:
        catalogue = Catalogue(profile.can.dbc)
        self.profile = profile
        self.decoder, self.encoder = Decoder(profile, catalogue), Encoder(profile, catalogue)
        self.core, self.ledger = Core(profile, assume_forward), Ledger(profile.actuators)
        self._powers = [f"power:{tool.name}" for tool in profile.actuators]

    def hear(self, frame: can.Message, time_s: float) -> None:
        for reading in self.decoder.decode(frame, time_s):
            self.core.hear(reading)
        if self.encoder.claim:
            self.encoder.claim.hear(frame)

    def tick(self, now_s: float, outside: Sequence[Cause] = ()) -> tuple[Decision, list[can.Message]]:
        if self.encoder.claim and self.encoder.claim.lost:
            outside = (*outside, Cause.ADDRESS_TAKEN)
        decision = self.core.tick(now_s, outside)
        self.ledger.add(decision, [self.core.signals.fresh(name, now_s) for name in self._powers])
        return decision, self.encoder.encode(decision, lambda: self.core.nearest(decision.motion))

    def position_rad(self, now_s: float) -> tuple[float, float] | None:
        """Latitude and longitude, which are decoded only if the profile asks for them."""
        latitude, longitude = (self.core.signals.fresh(name, now_s) for name in ("latitude", "longitude"))
        return None if latitude is None or longitude is None else (latitude, longitude)
