"""How many tokens each class of mlx_lm/models/cache.py has room for, as a prompt is read."""

from msgspec import Struct

from kvgui.domain.units import ceil_div

BLOCK_TOKENS = 256


class Moment(Struct, frozen=True):
    """After `prefilled` tokens were read in steps of `step`, and perhaps the prompt's last one by itself."""

    prefilled: int
    step: int
    is_final: bool = False

    @property
    def tokens(self) -> int:
        return self.prefilled + self.is_final

    @property
    def last_step(self) -> int:
        if self.is_final:
            return 1
        return self.prefilled % self.step or self.step


def moments(context: int, step: int, quantized_from: int) -> list[Moment]:
    """Those at which the caches may be at their largest; the final one comes last."""
    prefilled = context - 1
    last_whole_step = prefilled // step * step
    last_unquantized = min(prefilled, quantized_from - 1) // step * step
    earlier = {tokens for tokens in (last_unquantized, last_whole_step, prefilled) if tokens > 0}
    return [*(Moment(tokens, step) for tokens in sorted(earlier)), Moment(prefilled, step, is_final=True)]


def full_room(moment: Moment) -> int:
    steps, rest = divmod(moment.prefilled, moment.step)
    room = _grown(_room_after(steps, moment.step), steps * moment.step, rest)
    return _grown(room, moment.prefilled, 1) if moment.is_final else room


def rotating_room(window: int, moment: Moment) -> int:
    """A step is joined to the window whole; single tokens are written in place, a block at a time."""
    if moment.last_step > 1:
        return min(moment.tokens - moment.last_step, window - 1) + moment.last_step
    singles = moment.is_final + (moment.prefilled % moment.step == 1)
    if moment.step == 1:
        singles = moment.tokens
    return min(window, moment.tokens - singles + _in_blocks(singles))


def chunked_room(chunk: int, moment: Moment) -> int:
    """It is cut back to a chunk before each step."""
    if moment.tokens - moment.last_step <= chunk:
        return full_room(moment)
    return chunk + _in_blocks(moment.last_step)


def _in_blocks(tokens: int) -> int:
    return ceil_div(tokens, BLOCK_TOKENS) * BLOCK_TOKENS


def _grown(room: int, held: int, added: int) -> int:
    if held + added <= room:
        return room
    return (held if held % BLOCK_TOKENS else room) + _in_blocks(added)


def _room_after(steps: int, step: int) -> int:
    """The spare room soon repeats itself, so whole rounds of it are skipped."""
    first_seen: dict[tuple[int, int], int] = {}
    room = done = 0
    while done < steps:
        held = done * step
        period = done - first_seen.setdefault((held % BLOCK_TOKENS, room - held), done)
        if period and (skipped := (steps - done) // period * period):
            room, done = room + skipped * step, done + skipped
        else:
            room, done = _grown(room, held, step), done + 1
    return room
