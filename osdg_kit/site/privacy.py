"""Refuse to publish a key, or a path of the machine that builds the site."""

import os
import re
import sys
from pathlib import Path

from osdg_kit._core.resources import shipped
from osdg_kit.llm.keys import is_placeholder, secrets_of

# The start of the name of every scratch folder of a build.
SCRATCH = "osdg-scratch-"
# In a checkout, the notebooks are the user's own to edit.
_TYPED_KEY = re.compile(r"""(?i:api_key)["']?\]?\s*[=:]\s*["']([^"'\s]+)["']""")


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
