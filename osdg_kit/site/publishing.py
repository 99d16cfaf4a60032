"""Publish a site: with no key or local path in it, and over nothing of the user's own."""

import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from osdg_kit._core.files import write_file
from osdg_kit._core.resources import shipped
from osdg_kit.llm.keys import is_placeholder, secrets_of

MANIFEST = "osdg-site.txt"
# The start of the name of every scratch folder of a build.
SCRATCH = "osdg-scratch-"
# In a checkout, the notebooks are the user's own to edit.
_TYPED_KEY = re.compile(r"""(?i:api_key)["']?\]?\s*[=:]\s*["']([^"'\s]+)["']""")


def check_ours(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the site.")
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MANIFEST).is_file():
        raise ValueError(
            f"{folder} holds files that `osdg site` did not write. Name a new or an empty folder."
        )


def publish(site: Path, folder: Path) -> None:
    """Copy `site` there. Files that the user has added, such as a CNAME, stay."""
    check_ours(folder)
    manifest = folder / MANIFEST
    old = set()
    if manifest.exists():
        old = set(manifest.read_text(encoding="utf-8").splitlines())
    new = {file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file()}
    theirs = sorted(name for name in new - old if (folder / name).exists())
    if theirs:
        raise ValueError(f"The site would replace your own {folder / theirs[0]}. Move it first.")
    # Listed before they are written, so that an interrupted copy is still known as ours.
    write_file(manifest, "\n".join(sorted(old | new)).encode())
    shutil.copytree(site, folder, dirs_exist_ok=True)
    for file in (folder / name for name in old - new):
        if file.resolve().is_relative_to(folder.resolve()) and file.is_file():
            file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
    write_file(manifest, "\n".join(sorted(new)).encode())


def check(text: str, where: str) -> str:
    """`text`, if it is fit to publish."""
    keys = [*secrets_of([], None, dict(os.environ)), *_TYPED_KEY.findall(text)]
    if any(key in text for key in keys if not is_placeholder(key)):
        raise ValueError(f"{where} holds a key. Take it out, and keep it in a .env file.")
    folders = [Path.home(), Path(sys.prefix), shipped("notebooks").parent]
    paths = [f"{folder}{os.sep}" for folder in folders if len(folder.parts) > 2]
    for path in [*paths, SCRATCH]:
        if path in text or path.replace("\\", "\\\\") in text:
            raise ValueError(f"{where} shows a path of this machine, {path}. Take it out.")
    return text
