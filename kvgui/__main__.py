"""The one entry point: `kvgui estimate …` answers in the terminal, anything else opens the window."""

import sys

from kvgui.loading import loading


def main() -> int:
    words = sys.argv[1:]
    with loading():  # late, so that the command line never pays for Qt
        if words[:1] == ["estimate"]:
            from kvgui.cli.estimate import run

            words = words[1:]
        elif words[:1] == ["models"]:
            from kvgui.cli.models import run

            words = words[1:]
        elif words[:1] == ["gpus"]:
            from kvgui.cli.gpus import run

            words = words[1:]
        else:
            from kvgui.views.app import run
    return run(words)


if __name__ == "__main__":
    sys.exit(main())
