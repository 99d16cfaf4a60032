"""Put a site in the user's folder, replacing only what an earlier build put there."""

import shutil
from contextlib import suppress
from pathlib import Path

from osdg_kit._core.files import write_file

MANIFEST = "osdg-site.txt"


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
    old = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    new = {file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file()}
    if theirs := sorted(name for name in new - old if (folder / name).exists()):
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
