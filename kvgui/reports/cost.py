"""Cost in words. There is no currency sign, since the price came without one."""

from kvgui.planning.cost import Cost


def money(amount: float) -> str:
    if amount >= 100:
        return f"{amount:,.0f}"
    return f"{amount:.2f}" if amount >= 0.1 or not amount else f"{amount:.2g}"


def cost_sentence(cost: Cost) -> str:
    text = f"Cost: {money(cost.per_month)} a month at {cost.per_gpu_hour:g} per GPU-hour"
    if cost.per_million_tokens is None:
        return f"{text}."
    qualifier = "at least" if cost.is_floor else "about"
    return f"{text}; {qualifier} {money(cost.per_million_tokens)} per million generated tokens at full load."
