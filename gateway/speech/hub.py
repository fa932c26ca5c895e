"""Model files from Hugging Face."""

from pathlib import Path

from gateway.errors import StartError


def download(repo: str, revision: str | None, files: list[str], folder: Path) -> None:
    """Shows progress bars on a terminal. `files` are glob patterns."""
    # It takes a quarter of a second to import, and most starts download nothing.
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(repo, revision=revision, allow_patterns=files, local_dir=folder)
    # The hub's client raises its HTTP library's errors as well as its own.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise StartError(
            f"Could not download {repo} from huggingface.co ({cause}). "
            "Check the name and the network, then run `orderwire setup`."
        ) from error
