"""SIPp, and the steps that its scenarios are made of."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import quoteattr

from tests.harness.waiting import until
from tests.sip.phone import PASSWORD, PIN, USER
from tests.sip.ports import free_port, is_listening, udp

CALLER = "+15550100"
CONTACT = "Contact: <sip:sipp@[local_ip]:[local_port];transport=[transport]>"
AUTHENTICATION = f"[authentication username={USER} password={PASSWORD}]"
# Waits for `Sipp.nudge`.
WAIT = '<recv request="NOTIFY"/>'


def sdp(
    *attributes: str, host: str = "[media_ip]", port: int | str = "[media_port]", formats: str = "0"
) -> str:
    lines = [
        "v=0",
        "o=- 1 1 IN IP4 [local_ip]",
        "s=-",
        f"c=IN IP4 {host}",
        "t=0 0",
        f"m=audio {port} RTP/AVP {formats}",
    ]
    return "\n".join([*lines, *(f"a={attribute}" for attribute in attributes)])


def _send(lines: Iterable[str], body: str, repeat: bool) -> str:
    head = "\n".join([*lines, *["Content-Type: application/sdp"] * body.startswith("v=0")])
    text = f"{head}\nContent-Length: [len]\n\n{body}"
    return f"""<send{' retrans="500"' * repeat}><![CDATA[\n{text}\n]]></send>"""


def request(
    method: str,
    sequence: int,
    *headers: str,
    body: str = "",
    new: bool = False,
    branch: int = 0,
    repeat: bool = True,
) -> str:
    """A `new` one is outside any dialog. `branch` is the sequence number of the INVITE that it belongs to."""
    uri = "sip:[service]@[remote_ip]:[remote_port]"
    unique = f"{branch}INVITE" if branch else f"{sequence}{method}"
    lines = [
        f"{method} {uri} SIP/2.0",
        f"Via: SIP/2.0/[transport] [local_ip]:[local_port];branch=z9hG4bK[pid]-[call_number]-{unique}",
        f"From: <sip:{CALLER}@[local_ip]>;tag=[pid]-[call_number]",
        f"To: <{uri}>" + "[peer_tag_param]" * (not new),
        "Call-ID: [call_id]",
        f"CSeq: {sequence} {method}",
        CONTACT,
    ]
    return _send([*lines, *headers], body, repeat and method != "ACK")


def response(
    status: str, *headers: str, body: str = "", tagged: bool = False, via: str = "[last_Via:]"
) -> str:
    echoed = [via, "[last_From:]", "[last_To:]" + ";tag=[pid]" * tagged, "[last_Call-ID:]", "[last_CSeq:]"]
    return _send([f"SIP/2.0 {status}", *echoed, *headers], body, repeat=False)


def expect(what: int | str, *patterns: str, never: str = "", optional: bool = False) -> str:
    """A status or a method. The message must match each of the patterns."""
    checks = [(pattern, "check_it") for pattern in patterns] + [(never, "check_it_inverse")] * bool(never)
    actions = "".join(
        f'<ereg regexp={quoteattr(each)} search_in="msg" {how}="true" assign_to="seen"/>'
        for each, how in checks
    )
    kind = "response" if isinstance(what, int) else "request"
    options = ' auth="true"' * (what in (401, 407)) + ' optional="true"' * optional
    return f'<recv {kind}="{what}"{options}><action>{actions}</action></recv>'


def verified(method: str, user: str, password: str) -> list[str]:
    """SIPp checks the digest itself. A wrong one leaves it waiting for a message that never comes."""
    check = f'<verifyauth assign_to="right" username="{user}" password="{password}"/>'
    return [
        f'<recv request="{method}"><action>{check}</action></recv>',
        '<nop test="right" next="right"/><recv request="NEVER" timeout="1"/><label id="right"/>',
    ]


def invite(sequence: int, *headers: str, body: str = sdp(), wanted: Iterable[str] = ()) -> list[str]:
    sent = request("INVITE", sequence, *headers, body=body, new=sequence == 1)
    return [sent, expect(200, *wanted), request("ACK", sequence)]


def refused(
    status: int, *headers: str, body: str = sdp(), wanted: Iterable[str] = (), sequence: int = 1
) -> list[str]:
    sent = request("INVITE", sequence, *headers, body=body, new=True)
    return [sent, expect(status, *wanted), request("ACK", sequence, branch=sequence)]


def key_in(keys: str = PIN, first: int = 10) -> list[str]:
    kind = "Content-Type: application/dtmf-relay"
    infos = (
        request("INFO", at, kind, body=f"Signal={key}\nDuration=100") for at, key in enumerate(keys, first)
    )
    return [step for info in infos for step in (info, expect(200))]


def bye(sequence: int = 99) -> list[str]:
    return [request("BYE", sequence), expect(200, f"CSeq: {sequence} BYE")]


def await_bye(*patterns: str) -> list[str]:
    return [expect("BYE", *patterns), response("200 OK")]


@dataclass(frozen=True)
class Sipp:
    process: asyncio.subprocess.Process
    port: int
    folder: Path

    def nudge(self) -> None:
        head = "Via: SIP/2.0/UDP 127.0.0.1\r\nFrom: <sip:a@b>\r\nTo: <sip:a@b>\r\nCall-ID: call1"
        with udp() as sock:
            text = f"NOTIFY sip:a@b SIP/2.0\r\n{head}\r\nCSeq: {free_port()} NOTIFY\r\n\r\n"
            sock.sendto(text.encode(), ("127.0.0.1", self.port))

    @property
    def errors(self) -> str:
        return "".join(
            file.read_text(errors="replace")[-3000:] for file in self.folder.glob(f"{self.port}.*log")
        )


@contextlib.asynccontextmanager
async def sipp(
    folder: Path, steps: Iterable[str], *options: str, to: int = 0, port: int = 0, timeout_s: int = 60
) -> AsyncIterator[Sipp]:
    """Calls the port `to`, or waits to be called. It echoes RTP. In the end it must have passed."""
    port, text = port or free_port(), "\n".join(steps)
    used = '<Reference variables="seen"/>' * bool(re.search(r'assign_to="seen"', text))
    (scenario := folder / f"{port}.xml").write_text(
        f'<?xml version="1.0"?>\n<scenario>\n{text}\n{used}</scenario>\n'
    )
    places = ["-i", "127.0.0.1", "-p", port, "-bind_local", "-ci", "127.0.0.1", "-cp", free_port()]
    media = ["-mi", "127.0.0.1", "-mp", free_port(), "-rtp_echo"]
    limits = ["-m", 1, "-timeout", timeout_s, "-timeout_error", "-default_behaviors", "abortunexp"]
    logs = ["-nostdin", "-trace_err", "-error_file", folder / f"{port}.errors.log", "-cid_str", "call%u"]
    arguments = [
        "-sf",
        scenario,
        *places,
        *media,
        *limits,
        *logs,
        "-s",
        "billing",
        *options,
        *[f"127.0.0.1:{to}"] * bool(to),
    ]
    with (folder / f"{port}.log").open("w") as log:
        process = await asyncio.create_subprocess_exec("sipp", *map(str, arguments), stdout=log, stderr=log)
    running = Sipp(process, port, folder)
    try:
        if not to:
            await until(lambda: process.returncode is not None or is_listening(process.pid, port))
        yield running
        assert await process.wait() == 0, "SIPp's scenario failed"
    except BaseException:
        print(running.errors)
        raise
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
