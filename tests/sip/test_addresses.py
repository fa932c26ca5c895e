"""In a network namespace, where addresses of the internet and of a VPN lead only to loopback."""

import asyncio
import contextlib
import re
import subprocess
import sys
from pathlib import Path

import psutil

from signaling.network import Network
from tests.sip.desk import TRUNK, Desk
from tests.sip.phone import Phone, header

LAN, VPN, PUBLIC = "192.168.1.5", "100.64.0.1", "81.2.69.1"
# Each peer, with our address that leads to it.
PEERS = {"81.2.69.2": LAN, "100.64.0.2": VPN}


def test_a_trunk_and_a_phone_on_the_vpn_are_each_told_the_address_that_they_can_reach(tmp_path, need):
    need("unshare"), need("ip")
    routes = (
        f"ip addr add {ours} dev lo; ip route add local {peer} dev lo src {ours}"
        for peer, ours in PEERS.items()
    )
    script = f'set -e; ip link set lo up; {"; ".join(routes)}; exec "$0" -m tests.sip.test_addresses "$1"'
    command = ["unshare", "-rn", "sh", "-c", script, sys.executable, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == [PUBLIC, PUBLIC, LAN, VPN, VPN, VPN], done.stderr


async def show_what_each_peer_is_told(folder):
    settings = TRUNK | {"trunk_addresses": ",".join(PEERS), "listen": "udp:0.0.0.0:0"}
    async with Desk(folder, network=Network([], public_address=PUBLIC), **settings) as desk:
        for peer, ours in PEERS.items():
            async with contextlib.aclosing(Phone(desk.port, host=peer)) as phone:
                phone.gateway = ours, desk.port
                answer = await phone.ask(phone.invitation("billing"))
                print(
                    re.search(r"@([\d.]+)", header(answer, "Contact"))[1],
                    re.search(r"c=IN IP4 (\S+)", answer)[1],
                )
                port = int(re.search(r"m=audio (\d+)", answer)[1])
                print(
                    *(each.laddr.ip for each in psutil.Process().net_connections() if each.laddr.port == port)
                )


if __name__ == "__main__":
    asyncio.run(show_what_each_peer_is_told(Path(sys.argv[1])))
