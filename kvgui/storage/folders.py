"""Where the user's own files live. Each call asks afresh, and none creates the folder."""

from pathlib import Path

import platformdirs

APP_NAME = "kvgui"


def data_folder() -> Path:
    return platformdirs.user_data_path(APP_NAME, appauthor=False)


def config_folder() -> Path:
    return platformdirs.user_config_path(APP_NAME, appauthor=False)


def state_folder() -> Path:
    return platformdirs.user_state_path(APP_NAME, appauthor=False)


def log_folder() -> Path:
    return platformdirs.user_log_path(APP_NAME, appauthor=False)
