"""Runs first in the frozen app: points Qt at the bundled plugins without importing it."""

import os
import sys

_bundle = sys._MEIPASS
_qt = ["PySide6"] if sys.platform == "win32" else ["PySide6", "Qt"]
os.environ["QT_PLUGIN_PATH"] = os.sep.join([_bundle, *_qt, "plugins"])
if sys.platform == "win32":
    os.environ["PATH"] = os.pathsep.join([_bundle, os.environ.get("PATH", "")])
