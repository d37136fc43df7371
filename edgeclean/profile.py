"""The truck's profile: one TOML file, checked once into frozen values. docs/profile.md explains each key."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Dict, Literal, Optional, Tuple, Union

import tomli
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, ValidationInfo, model_validator
from typing_extensions import Annotated

from edgeclean.errors import InputError
from edgeclean.files import read_text
from edgeclean.schema import Checked, check_versioned

MOST_TOOLS = 64
_REMEDY = "Mend the profile; `edgeclean init` writes an example."


def _beside_profile(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


File = Annotated[Path, AfterValidator(_beside_profile)]
Signal = Annotated[str, Field(pattern=r"^\w+\.\w+$")]
Signals = Annotated[Tuple[Signal, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Percent = Annotated[float, Field(ge=0, le=100)]
Word = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Vehicle(Checked):
    wheelbase_m: float = Field(default=2.8, ge=0.3, le=12)
    steering_ratio: float = Field(default=18.0, ge=-100, le=100)
    steering_type: Annotated[Literal["front", "four_wheel", "articulated"], Word] = "front"
    rear_steering_share: float = Field(default=1.0, ge=0, le=1)
    hinge_m: Optional[float] = Field(default=None, gt=0)
    steering_zero_deg: float = Field(default=0.0, ge=-180, le=180)
    yaw_rate_scale: float = Field(default=1.0, ge=-2, le=2)
    yaw_rate_zero_dps: float = Field(default=0.0, ge=-5, le=5)
    speed_scale: float = Field(default=1.0, ge=0.5, le=2)
    working_speed_kmh: float = Field(default=22.0, gt=0, le=40)
    stop_hold_s: float = Field(default=3.0, ge=0, le=60)
    controller_handles_reverse: bool = False

    @model_validator(mode="after")
    def _possible(self) -> Vehicle:
        if abs(self.steering_ratio) < 0.1:
            raise ValueError("steering_ratio cannot be 0; use 1 if the signal is the road wheels' angle")
        if self.hinge_m is not None and self.hinge_m >= self.wheelbase_m:
            raise ValueError("hinge_m must be less than wheelbase_m")
        return self


class Tool(Checked):
    name: str = Field(min_length=1, max_length=60)
    x_m: float = Field(ge=-10, le=12)
    y_m: float = Field(ge=-6, le=6)
    width_m: float = Field(ge=0.1, le=6)
    start_s: float = Field(ge=0, le=15)
    power_w: float = Field(ge=0, le=500_000)
    collects_from: Tuple[str, ...] = ()
    signal: Optional[Signal] = None
    full_scale: Optional[float] = Field(default=None, gt=0)
    switch: Optional[Signal] = None
    power: Optional[Signal] = None
    min_percent: float = Field(default=50.0, gt=0, le=100)
    max_percent: float = Field(default=100.0, gt=0, le=100)
    sweep_percent: float = Field(default=100.0, gt=0, le=100)
    idle_percent: Percent = 0.0
    dust_percent: Percent = 0.0
    margin_m: float = Field(default=0.2, ge=0, le=5)
    side_margin_m: float = Field(default=0.08, ge=0, le=3)

    @model_validator(mode="after")
    def _ordered(self) -> Tool:
        if self.min_percent > self.max_percent:
            raise ValueError("min_percent is above max_percent")
        return self


class Can(Checked):
    interface: str = "socketcan"
    channel: str = "can0"
    dbc: Optional[File] = None
    speed: Optional[Signal] = None
    steering: Optional[Signal] = None
    steering_sign: Optional[Signal] = None
    yaw_rate: Optional[Signal] = None
    gear: Optional[Signal] = None
    reverse: Optional[Signal] = None
    sweep_switch: Optional[Signal] = None
    missed: Optional[Signal] = None
    latitude: Optional[Signal] = None
    longitude: Optional[Signal] = None
    counter: Signals = ()
    enable: Signals = ()
    mode: Optional[Signal] = None
    reason: Optional[Signal] = None
    nearest_range: Optional[Signal] = None
    nearest_bearing: Optional[Signal] = None
    status: Optional[bool] = None
    address: int = Field(default=0x80, ge=0, le=253)
    identity: int = Field(default=1, ge=0, lt=2**21)
    units: Dict[Signal, str] = {}


class CameraSettings(Checked):
    producer: Optional[File] = None
    serial: Optional[str] = None
    source: Optional[File] = None
    frame_rate: float = Field(default=30.0, gt=0, le=120)
    pixel_format: Optional[str] = None
    auto_brightness: bool = True
    max_exposure_us: float = Field(default=1800.0, ge=10, le=100_000)
    packet_size: Optional[int] = Field(default=None, ge=576, le=16_000)
    delay_s: float = Field(default=0.0, ge=-1, le=1)
    follow_pitch: bool = True
    features: Dict[str, Union[StrictBool, int, float, str]] = {}


class TopViewSettings(Checked):
    near_m: Optional[float] = Field(default=None, ge=-5, le=20)
    centre_y_m: Optional[float] = Field(default=None, ge=-8, le=8)


class Network(Checked):
    model: Union[Literal["road", "water"], File] = Field(default="road", union_mode="left_to_right")
    backend: Annotated[Literal["auto", "tensorrt", "cpu"], Word] = "auto"
    engines: Optional[File] = None


class LiveView(Checked):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=8750, ge=0, le=65535)


class Log(Checked):
    folder: Optional[File] = None
    quota_mb: float = Field(default=200.0, gt=0)
    position: bool = False


class Record(Checked):
    missed_s: float = Field(default=0.0, ge=0, le=60)
    folder: Optional[File] = None
    quota_mb: float = Field(default=2000.0, gt=0)
    keep_days: float = Field(default=14.0, gt=0)


class Mqtt(Checked):
    host: str = Field(min_length=1)
    port: Optional[int] = Field(default=None, ge=1, le=65535)
    tls: bool = True
    ca_file: Optional[File] = None
    username: Optional[str] = None
    password_file: Optional[File] = None
    topic: str = Field(default="edgeclean", pattern=r"^[^#+]+$")


class Profile(Checked):
    version: int = 1
    name: Optional[str] = Field(default=None, min_length=1, max_length=60)
    calibration: File = Field(default=Path("calibration.json"), validate_default=True)
    listen_only: bool = False
    thoroughness: float = Field(default=0.5, ge=0, le=1)
    memory_s: float = Field(default=60.0, ge=1, le=3600)
    vehicle: Vehicle = Vehicle()
    can: Can = Can()
    camera: CameraSettings = CameraSettings()
    top_view: TopViewSettings = TopViewSettings()
    network: Network = Network()
    live_view: LiveView = LiveView()
    log: Log = Log()
    record: Record = Record()
    mqtt: Optional[Mqtt] = None
    actuators: Tuple[Tool, ...] = Field(min_length=1, max_length=MOST_TOOLS)

    @model_validator(mode="after")
    def _tools_agree(self) -> Profile:
        names = [tool.name for tool in self.actuators]
        for tool in self.actuators:
            if names.count(tool.name) > 1:
                raise ValueError(f"actuators: two are named {tool.name!r}")
            for other in tool.collects_from:
                if other not in names or other == tool.name:
                    raise ValueError(f"actuators: {tool.name!r} collects_from {other!r}, which is not another tool")
        return self

    @classmethod
    def load(cls, path: Path) -> Profile:
        text = read_text(path)
        try:
            data = tomli.loads(text)
        except tomli.TOMLDecodeError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}. Put text in straight quotes, write decimals with a point, "
                "and begin a title or a note with #."
            ) from None
        return check_versioned(cls, _lowered(data, path), path, _REMEDY)


def _lowered(data: Any, path: Path) -> Any:
    """Keys in any letter case, apart from the names of camera features and signals."""
    if isinstance(data, list):
        return [_lowered(item, path) for item in data]
    if not isinstance(data, dict):
        return data
    lowered = {}
    for key, value in data.items():
        if key.lower() in lowered:
            raise InputError(f"{path}: {key} is given twice, in different letter case. Keep one.")
        lowered[key.lower()] = value if key.lower() in ("features", "units") else _lowered(value, path)
    return lowered
