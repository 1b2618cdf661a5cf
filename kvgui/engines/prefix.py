"""A shared prefix, for engines that hold it once."""

from msgspec import Struct

from kvgui.domain.units import counted
from kvgui.domain.workload import Workload


class Sharing(Struct, frozen=True):
    """How an engine shares a prefix between the sequences of one replica, in its layers of full attention."""

    unit_tokens: int = 1  # only whole blocks or pages are shared
    replicas: int = 1
    has_sliding: bool = False
    has_recurrent: bool = False
    obstacle: str = ""  # why nothing is shared, as a clause

    def saved_tokens(self, share: Workload) -> int:
        """The copies that one replica does not hold, given its `share` of the workload."""
        if self.obstacle or not share.prefix_tokens:
            return 0
        copies = sum([self._held_tokens(share, group.tokens) * group.count for group in share.lengths])
        return copies - self._held_tokens(share, share.context)

    def remark(self, workload: Workload) -> str:
        if self.obstacle:
            return f"The shared prefix is counted in every sequence: {self.obstacle}."
        if not (held := self._held_tokens(workload, workload.context)):
            unit = counted(self.unit_tokens, "token")
            return f"The shared prefix saves nothing: it fills no whole block of {unit} within a prompt."
        text = f"The shared prefix is held once{' in each replica' if self.replicas > 1 else ''}"
        if held < workload.prefix_tokens:
            text += f", as far as whole blocks of a prompt go: {held:,} of {workload.prefix_tokens:,} tokens"
        if self._own_parts:
            return f"{text}. Every sequence is still counted with its own {self._own_parts}."
        return f"{text}."

    def doubts(self, workload: Workload) -> list[str]:
        if not self._own_parts or not self.saved_tokens(workload):
            return []
        return [
            f"The prefix is shared only while the {self._own_parts} at its end can still be found "
            "in the cache, which has not been measured."
        ]

    @property
    def _own_parts(self) -> str:
        parts = {"sliding window": self.has_sliding, "recurrent state": self.has_recurrent}
        return " and ".join(name for name, is_there in parts.items() if is_there)

    def _held_tokens(self, workload: Workload, tokens: int) -> int:
        return workload.prefix_in(tokens) // self.unit_tokens * self.unit_tokens
