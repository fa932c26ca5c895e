"""`orderwire ring`."""

import time

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.cli.client import Client


def ring(settings: Settings) -> None:
    client = Client(settings)
    outcome = client.request("POST", "/api/ring")["last_ring"]
    print("Ringing VOICE_SIP_OWNER.", flush=True)
    while outcome == "ringing":
        time.sleep(0.2)
        outcome = client.request("GET", "/api/sip")["last_ring"]
    if outcome != "connected":
        raise StartError(f"The call did not get through: {outcome}.")
    print("Connected.")
