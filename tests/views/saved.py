"""Read a saved panel's recording back, as its player does."""

import base64
import gzip
import json
import re

_WORDS = ("slider", "menu")


def unpacked(text):
    """The recording in a page, or in one of the site's scripts."""
    letters = re.search(r'recording ?= ?"([\w+/=]+)"', text)[1]
    return json.loads(gzip.decompress(base64.b64decode(letters)))


def frames(text):
    """Each frame, by what its sliders and menus say, with 0 or 1 for each switch."""
    data = unpacked(text)

    def said(control, stop):
        return control["words"][control["stops"].index(stop)] if control["kind"] in _WORDS else stop

    return {
        tuple(map(said, data["controls"], frame["setting"])): {
            key: json.loads(data["parts"][part]) for key, part in frame.items() if key != "setting"
        }
        for frame in data["frames"].values()
    }


def captions(text):
    return {setting: frame["caption"] for setting, frame in frames(text).items()}
