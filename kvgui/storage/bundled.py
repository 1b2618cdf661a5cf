"""The one way in to the files that ship with kvgui."""

from pathlib import Path

import kvgui.resources

# Not importlib.resources: importing it takes a fifth of the command line's time.
RESOURCES = Path(kvgui.resources.__file__).parent
