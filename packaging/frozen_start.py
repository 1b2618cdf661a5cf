"""Runs first in the frozen app, and imports nothing that `kvgui estimate` would have to wait for."""

import os
import sys

if sys.platform == "win32":
    os.environ["QT_PLUGIN_PATH"] = rf"{sys._MEIPASS}\PySide6\plugins"
    os.environ["PATH"] = f"{sys._MEIPASS};{os.environ.get('PATH', '')}"
    # kvgui.exe has no console to print to.
    sys.stdout = sys.stdout or open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    sys.stderr = sys.stderr or sys.stdout
else:
    os.environ["QT_PLUGIN_PATH"] = f"{sys._MEIPASS}/PySide6/Qt/plugins"

if sys.platform == "linux":
    # The loader has read this already. Programs that kvgui starts must not get the bundled libraries.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if "LD_LIBRARY_PATH_ORIG" in os.environ:
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
