"""Kamailio, with the configuration that docs/sip.md gives."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from gateway.sip.certificates import self_sign
from tests.harness.waiting import until
from tests.sip.ports import is_free, is_listening

RECIPE = re.search(r"```kamailio\n(.*?)```", (Path(__file__).parents[2] / "docs/sip.md").read_text(), re.S)[1]


@contextlib.asynccontextmanager
async def kamailio(folder, port, onward_port=9):
    """It takes TLS too, on the next port, with the certificate `folder`/cert.pem."""
    if not (folder / "cert.pem").exists():
        self_sign(folder / "cert.pem", folder / "key.pem", ["127.0.0.1"])
    config = RECIPE.replace("192.0.2.10:5060", f"127.0.0.1:{port}").replace(
        "192.0.2.20:5060", f"127.0.0.1:{onward_port}"
    )
    head = f"""
        children=1
        tcp_children=1
        auto_aliases=no
        use_dns_cache=no
        enable_tls=yes
        listen=tls:127.0.0.1:{port + 1}
        loadmodule "tls"
        modparam("tls", "tls_method", "TLSv1.2+")
        modparam("tls", "certificate", "{folder}/cert.pem")
        modparam("tls", "private_key", "{folder}/key.pem")
    """
    first, rest = config.split("\n", 1)
    (file := folder / "kamailio.cfg").write_text(f"{first}\n{head}\n{rest}")
    with (folder / "kamailio.log").open("a") as log:
        command = ["kamailio", "-DD", "-E", "-f", file, "-Y", folder, "-w", folder]
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
    try:
        await until(lambda: process.poll() is not None or is_listening(process.pid, port + 1))
        assert process.poll() is None
        yield
    finally:
        # Its workers are in its group, and hold its ports until they are gone.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print((folder / "kamailio.log").read_text())
        await until(lambda: is_free(port))
