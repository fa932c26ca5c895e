import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.gateway import Gateway
from tests.harness.repos import git
from tests.webrtc.conversation import ask_about_the_last_commit

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_installed_outside_the_checkout_it_takes_a_call(need, home, model, source):
    uv, copy = need("uv"), home / "copy"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        subprocess.run([uv, "build", "-q", "--out-dir", home / "dist"], cwd=copy, check=True)
        (package,) = home.glob("dist/*.whl")
    else:
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            git(copy, *arguments)
        package = f"git+{copy.as_uri()}"
    places = {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
    subprocess.run([uv, "tool", "install", "-q", package], cwd=home, env=os.environ | places, check=True)
    shutil.rmtree(copy)
    assert not list(home.glob("tools/orderwire/lib/*/site-packages/web"))

    with Gateway(home, [str(home / "bin/orderwire")]) as gateway:
        assert "<title>Orderwire</title>" in gateway.http.get("/").text
        await ask_about_the_last_commit(gateway, model)
    shutil.rmtree(home / "tools")
