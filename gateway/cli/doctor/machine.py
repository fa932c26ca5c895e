"""Checks what the gateway needs of this machine."""

import os
import re
import shutil
import subprocess

from gateway.base.errors import StartError
from gateway.base.settings import Settings
from gateway.chats.projects import Projects
from gateway.cli.doctor.finding import Finding, Verdict
from gateway.loading import download
from gateway.stt.whisper.second_model import second_folder

# The first that takes settings from GIT_CONFIG_COUNT, which is how a repo's programs are turned off.
_OLDEST_GIT = (2, 31)
_LOW_DISK_MB = 200


def check_downloads(settings: Settings) -> Finding:
    try:
        download(settings)
    except StartError as error:
        return Finding(Verdict.FAIL, "Downloads", str(error))
    names = f"Whisper {settings.whisper_model} and the voice {settings.voice_piper_voice}"
    return Finding(Verdict.OK, "Downloads", f"{names} are here.")


def check_second_model(settings: Settings) -> Finding:
    try:
        folder = second_folder(settings.whisper_model, settings.whisper_second_model)
    except StartError as error:
        return Finding(Verdict.NOTE, "Second model", f"Calls do without it. {error}")
    return Finding(Verdict.OK, "Second model", f"{folder.name} is here." if folder else "There is none.")


def check_git() -> Finding:
    try:
        said = subprocess.check_output(["git", "--version"], text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return Finding(Verdict.FAIL, "git", "It is not on PATH. Install it, for history and for notes.")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return Finding(Verdict.FAIL, "git", f"{said} is too old. Install 2.31 or later.")
    return Finding(Verdict.OK, "git", f"{said}.")


def check_state_folder(settings: Settings) -> Finding:
    folder = settings.voice_state_dir
    there = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not there.is_dir() or not os.access(there, os.W_OK | os.X_OK):
        return Finding(Verdict.FAIL, "State folder", f"Cannot write in {there}. Set another VOICE_STATE_DIR.")
    free_mb = shutil.disk_usage(there).free // 10**6
    if free_mb < _LOW_DISK_MB:
        return Finding(Verdict.FAIL, "State folder", f"Only {free_mb} MB is free in {there}. Make room.")
    return Finding(Verdict.OK, "State folder", f"{folder}, with {free_mb / 1000:.1f} GB free.")


def check_projects(settings: Settings) -> Finding:
    if count := len(Projects(settings.developer_dir).by_name()):
        return Finding(Verdict.OK, "Projects", f"{count} found.")
    return Finding(Verdict.NOTE, "Projects", "None. Set DEVELOPER_DIR to the folder that holds them.")
