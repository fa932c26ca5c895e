"""baresip, a softphone that we did not write. It speaks a file, and records what it hears."""

import asyncio
import contextlib
import json
import subprocess
import wave

import av
import numpy as np

from signaling.line import RATE
from signaling.media.pcm import Resampler, silence, to_frame
from tests.harness.caller import SPEECH_PEAK
from tests.harness.speech import until_said
from tests.harness.waiting import until
from tests.sip.ports import free_port, is_listening

# Each with the name, the rate and the channels that baresip knows it by.
CODECS = {
    "opus": ("opus", 48_000, 2),
    "g722": ("G722", 16_000, 1),
    "pcmu": ("PCMU", 8000, 1),
    "pcma": ("PCMA", 8000, 1),
}


class Baresip:
    def __init__(self, folder, account, codec="pcmu", trusted=None):
        folder.mkdir()
        self._folder, self._control, self.port = folder, free_port(), free_port()
        name, self._rate, self._channels = CODECS[codec]
        self._write("quiet", silence(0))
        modules = ("opus", "g722", "g711", "aufile", "aubridge", "sndfile", "srtp")
        config = [
            "module_path /usr/lib/baresip/modules",
            f"sip_listen 127.0.0.1:{self.port}",
            "net_interface 127.0.0.1",
            f"sip_cafile {trusted}" if trusted else "",
            f"audio_source aufile,{folder}/quiet.wav",
            "audio_player aubridge,nowhere",
            "audio_alert aubridge,alert",
            f"snd_path {folder}",
            f"ctrl_tcp_listen 127.0.0.1:{self._control}",
            *(f"module {module}.so" for module in modules),
            *(f"module_app {module}.so" for module in ("account", "menu", "ctrl_tcp")),
        ]
        (folder / "config").write_text("\n".join(config) + "\n")
        (folder / "accounts").write_text(f"{account};audio_codecs={name}/{self._rate}/{self._channels}\n")
        self.events, self._heard = [], 0

    async def __aenter__(self):
        with (self._folder / "log").open("w") as log:
            command = ["baresip", "-4", "-s", "-f", self._folder]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            await until(lambda: is_listening(self._process.pid, self._control))
            reader, self._writer = await asyncio.open_connection("127.0.0.1", self._control)
        except BaseException:
            self._process.kill()
            raise
        self._reading = asyncio.create_task(self._read_events(reader))
        return self

    async def __aexit__(self, fault, *_):
        self._reading.cancel()
        self._writer.close()
        self._process.terminate()
        with contextlib.suppress(TimeoutError):
            await until(lambda: self._process.poll() is not None, 3)
        self._process.kill()
        self._process.wait()
        if fault:
            print(self.log[-2000:])

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def command(self, name, parameters=""):
        text = json.dumps({"command": name, "params": parameters})
        self._writer.write(f"{len(text)}:{text},".encode())

    def saw(self, kind):
        return any(event.get("type") == kind for event in self.events)

    async def dial(self, uri):
        self.command("dial", uri)
        await until(lambda: self.saw("CALL_ESTABLISHED") or self.saw("CALL_CLOSED"))
        assert self.saw("CALL_ESTABLISHED"), self.events

    def say(self, audio):
        self.command("ausrc", f"aufile,{self._write('speech', audio)}")

    async def hear(self, quiet_s=0.8):
        """Waits for speech that it has not given before, and gives it once it has ended."""
        async with asyncio.timeout(60):
            while True:
                await asyncio.sleep(0.2)
                audio = self._recording()[self._heard :]
                loud = np.flatnonzero(np.abs(audio) > 5 * SPEECH_PEAK)
                end = len(audio) + self._rate * quiet_s * self.saw("CALL_CLOSED")
                if len(lasts := loud[np.diff(loud, append=end) > quiet_s * self._rate]):
                    margin = self._rate // 3
                    self._heard += lasts[0] + 1
                    speech = audio[max(0, loud[0] - margin) : lasts[0] + margin]
                    return Resampler()(to_frame(speech, self._rate))

    async def hears(self, text):
        """Waits until `text` has been said and the line is quiet. Gives the sound since the last wait."""
        await until_said(text, self._new_audio)
        await until(lambda: self.saw("CALL_CLOSED") or self._is_quiet(), 60)
        audio, self._heard = self._new_audio(), len(self._recording())
        return audio

    def _new_audio(self):
        audio = self._recording()[self._heard :]
        return Resampler()(to_frame(audio, self._rate)) if len(audio) else audio

    def _is_quiet(self):
        return np.abs(self._recording()[-self._rate * 7 // 10 :]).max() < 5 * SPEECH_PEAK

    def _recording(self):
        """The file's header is not true until the call ends."""
        data = b"".join(file.read_bytes()[44:] for file in sorted(self._folder.glob("dump-*-dec.wav")))
        return np.frombuffer(data, np.int16, len(data) // 2)[:: self._channels] / np.float32(32768)

    def _write(self, name, audio):
        """baresip hangs up at the end of its file, so a long silence follows."""
        resampler = av.AudioResampler("s16", "stereo" if self._channels == 2 else "mono", self._rate)
        frames = resampler.resample(to_frame(np.concatenate([silence(RATE // 2), audio, silence(RATE // 4)])))
        with wave.open(str(path := self._folder / f"{name}.wav"), "w") as file:
            file.setparams((self._channels, 2, self._rate, 0, "NONE", ""))
            file.writeframes(b"".join(frame.to_ndarray().tobytes() for frame in frames))
            file.writeframes(bytes(120 * 2 * self._channels * self._rate))
        return path

    async def _read_events(self, reader):
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = int((await reader.readuntil(b":"))[:-1])
                self.events.append(json.loads((await reader.readexactly(length + 1))[:-1]))
