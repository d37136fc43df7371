"""Status and shift summaries over MQTT. The shift logs on disk are the outbox, so nothing is lost while offline."""

from __future__ import annotations

import json
import re
import threading
from contextlib import suppress
from typing import Any, Callable

import structlog
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgeclean.daemon.logbook import Logbook
from edgeclean.errors import InputError
from edgeclean.files import read_text
from edgeclean.profile import Mqtt
from edgeclean.shifts.log import shift_files
from edgeclean.shifts.totals import Totals, read_shift

log = structlog.get_logger()
STATUS_S = 5.0
_ACKNOWLEDGE_S = 2.0


class Fleet:
    def __init__(self, settings: Mqtt, truck: str, logbook: Logbook, status: Callable[[], dict[str, Any]]) -> None:
        self._topic = f"{settings.topic}/{re.sub('[/#+]', '_', truck)}"
        self._logbook, self._status, self._stop = logbook, status, threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if settings.tls:
            try:
                client.tls_set(str(settings.ca_file) if settings.ca_file else None)
            except OSError as error:
                raise InputError(f"{settings.ca_file} is no certificate ({error}). Check mqtt.ca_file.") from None
        if settings.username:
            client.username_pw_set(
                settings.username, read_text(settings.password_file).strip() if settings.password_file else None
            )
        client.will_set(f"{self._topic}/status", '{"online": false}', retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect = lambda _client, _data, _flags, answer, _more: log.info("mqtt", broker=str(answer))
        client.on_connect_fail = lambda *_: log.warning("mqtt_unreachable", check="mqtt.host, port, tls and ca_file")
        client.connect_async(settings.host, settings.port or (8883 if settings.tls else 1883))
        client.loop_start()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while True:
            stopping = self._stop.wait(STATUS_S if self._client.is_connected() else 0.2)
            if self._client.is_connected():
                status = {"online": False} if stopping else {"online": True, **self._status()}
                self._client.publish(f"{self._topic}/status", json.dumps(status), retain=True)
                with suppress(OSError, RuntimeError):  # a bad disk, or a link that has just dropped: try again later
                    self._send_shifts()
            if stopping:
                return

    def _send_shifts(self) -> None:
        for path in shift_files(self._logbook.folder):
            current = self._logbook.file
            if path.with_suffix(".sent").exists() or (current and current.path == path):
                continue
            try:
                shift = read_shift(path)
            except InputError as error:
                log.error("shift_unreadable", reason=str(error))
                shift = None
            if shift:
                totals = Totals()
                totals.add(shift.header, shift.entries)
                summary = {**{key: shift.header[key] for key in ("id", "truck", "started")}, **totals.summary()}
                sending = self._client.publish(f"{self._topic}/shift", json.dumps(summary), qos=1)
                sending.wait_for_publish(_ACKNOWLEDGE_S)
                if not sending.is_published():
                    return
            path.with_suffix(".sent").touch()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2 * _ACKNOWLEDGE_S)
        self._client.disconnect()
