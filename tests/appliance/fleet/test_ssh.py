import signal
import sys

import pytest

from bench.results import store
from bench.results.fleet.formats import Index
from tests.appliance import servers
from tests.project import eventually, finish

pytestmark = pytest.mark.extended


def test_ctrl_c_stops_the_hosts_and_brings_back_what_they_finished(project, tmp_path):
    project.write("slow.toml", "[second]\nseconds = 600")
    far = tmp_path / "far; cache"
    with servers.sshd(tmp_path / "ssh", project, cache=far) as port:
        project.write("hosts", f"127.0.0.1:{port}\n127.0.0.1:{servers.free_port()}")
        flags = "--native", f"--python={sys.executable}", "--arch=cpu", "--config=slow.toml"
        running = project.start("fleet", "--hosts=hosts", *flags, "--out=fleet")
        eventually(lambda: list(far.glob("fleets/*/run/device-0/raw/second")))
        running.send_signal(signal.SIGINT)
        assert finish(running).returncode == 130
    up, down = store.read(project.folder / "fleet/fleet.json", Index).nodes
    assert (up.state, down.state) == ("interrupted", "unreachable")
    record = store.load(project.folder / "fleet/nodes" / up.folder / "device-0")
    assert [result.status for result in record.suites.values()] == ["ok", "interrupted"]
    assert list(far.glob("fleets/*")) == []
