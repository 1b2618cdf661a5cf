"""A model's weights, brought to the size that its repository is known to have."""

from msgspec.structs import replace

from kvgui.domain.weights import Role, Weight, merged

# A published size may count file headers, or be rounded. Within this share, the config's own count stands.
NOISE = 0.001


def with_published_size(model, size_bytes, difference_in=""):
    """The difference goes to the role `difference_in` where that is known, and else to every weight alike."""
    difference_bytes = size_bytes - model.weights_bytes
    if abs(difference_bytes) <= NOISE * size_bytes:
        return model
    if not difference_in:
        return _scaled(model, size_bytes, model.weights_bytes)
    role = Role(difference_in)
    if role_bytes := model.bytes_by_role[role]:
        return _scaled(model, role_bytes + difference_bytes, role_bytes, only=role)
    return replace(model, weights=merged((*model.weights, Weight(role, 0, difference_bytes))))


def _scaled(model, numerator, denominator, only=None):
    def resized(weight):
        if only and weight.role is not only:
            return weight
        return replace(weight, stored_bytes=weight.stored_bytes * numerator // denominator)

    return model.with_each_weight(resized)
