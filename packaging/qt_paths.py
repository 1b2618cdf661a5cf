"""Runs first in the frozen app: points Qt at the bundled plugins without importing it."""

import os
import sys

if sys.platform == "win32":
    os.environ["QT_PLUGIN_PATH"] = rf"{sys._MEIPASS}\PySide6\plugins"
    os.environ["PATH"] = f"{sys._MEIPASS};{os.environ.get('PATH', '')}"
else:
    os.environ["QT_PLUGIN_PATH"] = f"{sys._MEIPASS}/PySide6/Qt/plugins"
