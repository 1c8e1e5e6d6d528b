"""OpenCV's contrib modules, which another wheel of OpenCV removes when it is installed over ours."""

from typing import Any

import cv2

from aerloom.errors import InputError


def contrib_module(name: str, option: str) -> Any:
    module = getattr(cv2, name, None)
    # A wheel that is installed over ours leaves the modules' empty folders behind.
    if not any("create" in member for member in dir(module)):
        raise InputError(
            f"{option} needs OpenCV's contrib modules; uninstall the other opencv packages, and run "
            "`pip install --force-reinstall opencv-contrib-python-headless`."
        )
    return module
