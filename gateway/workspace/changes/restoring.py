"""Whether a change could cost the user something that cannot be had back."""

from pathlib import Path

from gateway.agents.agent import Proposal
from gateway.workspace.git import Deadline, Git, GitError, blob_id

_GIT_LIMIT_S = 5
# Any other new file may be data that a program acts on, such as a database's journal.
_SOURCE_SUFFIXES = frozenset(
    """
    py pyi js jsx mjs cjs ts tsx mts cts vue svelte astro html css scss sass less svg
    c h cc cpp cxx hh hpp m mm rs go zig nim swift java kt kts scala groovy gradle clj cs fs vb dart
    rb erb php pl pm lua r jl ex exs erl hs ml mli elm lisp el f90 asm s cu glsl wgsl sol
    sh bash zsh fish ps1 sql graphql proto tf nix cmake mk j2 jinja hbs
    md mdx rst adoc tex txt json jsonc yaml yml toml xml ini cfg
    """.split()  # noqa: SIM905
)
_SOURCE_NAMES = ("makefile", "dockerfile", "justfile", "gemfile", "rakefile", "go.mod", "readme", "license")
# Outside a repository, nothing else says that these are not the user's own code.
_INSTALLED = {"node_modules", "site-packages"}


def can_be_undone(proposal: Proposal, project: Path) -> bool:
    """True of a file whose present text git holds, and of a new source file."""
    if not (path := proposal.path):
        return False
    try:
        # From the file's own folder, which may be in a submodule.
        folder = next(parent for parent in path.parents if parent.is_dir())
        git, name = Git(folder, Deadline.after(_GIT_LIMIT_S)), f"./{path.relative_to(folder)}"
        if proposal.before is not None:
            return _is_in_index(git, name, proposal.before.encode())
        is_source = path.suffix[1:].lower() in _SOURCE_SUFFIXES or path.name.lower() in _SOURCE_NAMES
        if not is_source or _INSTALLED.intersection(path.parts[len(project.resolve().parts) :]):
            return False
        in_repository = any((parent / ".git").exists() for parent in path.parents)
        return not in_repository or git.ask("check-ignore", "--quiet", "--", name) is None
    except (GitError, OSError):
        return False


def _is_in_index(git: Git, name: str, content: bytes) -> bool:
    """By content, as `git status` would run the repository's filters, and overlooks "assume unchanged"."""
    if not (found := git.ask("rev-parse", "--show-object-format", "--quiet", "--verify", f":0:{name}")):
        return False
    algorithm, blob = found.split()
    # Git may have checked the file out with CRLF.
    return blob in (blob_id(algorithm, content), blob_id(algorithm, content.replace(b"\r\n", b"\n")))
