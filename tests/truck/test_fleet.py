"""Against a real Mosquitto on loopback, with TLS and a password."""

import json
import socket
import subprocess
import time
from contextlib import closing, contextmanager

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from edgeclean.daemon import fleet
from edgeclean.daemon.logbook import Logbook
from edgeclean.pilot import Pilot
from edgeclean.shifts.log import shift_files
from edgeclean.shifts.totals import read_shift
from edgeclean.sim.truck import example_profile
from tests.helpers import program, until
from tests.truck.test_shifts import entry, write_shift


@pytest.fixture
def broker(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *key.split()], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", "users", "truck", "secret"], cwd=tmp_path, check=True)
    (tmp_path / "password").write_text("secret\n")
    settings = (
        f"user root\npersistence true\npassword_file users\nlistener {port} 127.0.0.1\ncertfile cert\nkeyfile key\n"
    )
    (tmp_path / "broker.conf").write_text(settings)

    @contextmanager
    def up():
        with subprocess.Popen(
            [program("mosquitto"), "-c", "broker.conf"], cwd=tmp_path, stderr=subprocess.DEVNULL
        ) as process:
            try:
                yield
            finally:
                process.terminate()

    return up, {
        "host": "127.0.0.1",
        "port": port,
        "ca_file": tmp_path / "cert",
        "username": "truck",
        "password_file": tmp_path / "password",
    }


def test_no_summary_is_lost_while_the_broker_is_stopped_and_restarted(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(fleet, "STATUS_S", 0.1)
    (up, settings), heard, subscribed = broker, [], []
    office = Client(CallbackAPIVersion.VERSION2, "office", clean_session=False)
    office.tls_set(str(settings["ca_file"]))
    office.username_pw_set("truck", "secret")
    office.on_connect = lambda *_: office.subscribe("edgeclean/#", qos=1)
    office.on_subscribe = lambda *_: subscribed.append(True)
    office.on_message = lambda _, __, message: heard.append((message.topic, json.loads(message.payload)))
    office.connect_async("127.0.0.1", settings["port"])
    profile = example_profile(mqtt=settings, log={"folder": tmp_path / "shifts"})
    logbook = Logbook(Pilot(profile), 0)

    def all_arrived():
        wanted = {read_shift(path).header["id"] for path in shift_files(logbook.folder)}
        return {body["id"] for topic, body in heard if topic == "edgeclean/a_b/shift"} == wanted

    with up():
        office.loop_start()
        until(lambda: subscribed)
    with closing(fleet.Fleet(profile.mqtt, "a/b", logbook, lambda: {"mode": "auto"})) as sender:
        for _ in range(2):
            write_shift(logbook.folder, entry())
            time.sleep(0.3)
            assert not all_arrived()
            with up():
                until(all_arrived)
        with up():
            heard.append(("", {}))
            until(lambda: ("edgeclean/a_b/status", {"online": True, "mode": "auto"}) in heard[heard.index(("", {})) :])
            until(sender._client.is_connected)
            logbook.close(1)
            sender.close()
            until(all_arrived)
    office.disconnect()
    assert len(list(logbook.folder.glob("*.sent"))) == 3
