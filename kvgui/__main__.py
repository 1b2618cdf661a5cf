"""The one entry point: `kvgui estimate …` answers in the terminal, anything else opens the window."""

import sys


def main() -> int:
    # Imported late, so that the command line never pays for Qt.
    if sys.argv[1:2] == ["estimate"]:
        from kvgui.cli.estimate import run

        return run(sys.argv[2:])
    from kvgui.views.app import run as run_window

    return run_window(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
