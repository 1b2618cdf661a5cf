"""Commands and deployment files as programs, arguments and variables. Nothing here knows an engine."""

from kvgui.recipes.launch import Launch


def launches(text: str) -> list[Launch]:
    """All that a text starts. The formats' readers load late, since flags alone do without them."""
    from kvgui.recipes.formats import launches_in

    return launches_in(text)
