"""Measure the most tensor memory that a prefill holds, beyond the weights.

    python measure_peak.py MODEL_DIR... > peaks.jsonl

The full-size model runs on the meta device while every live storage is counted, so the figure is
what a GPU's allocator would be asked for, without its rounding or any kernel's workspace. Fused
attention is stood in for by a function that allocates what the kernel does: its output, and an
additive copy of a boolean mask.
"""

import json
import sys
import weakref
from pathlib import Path

import torch
import transformers as tf
from measure import build, load_config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

SETTINGS = [("sdpa", 2048, 4), ("sdpa", 16384, 1), ("eager", 4096, 2)]


class PeakCounter(TorchDispatchMode):
    def __init__(self, model):
        super().__init__()
        self.seen = weakref.WeakSet(t.untyped_storage() for t in (*model.parameters(), *model.buffers()))
        self.live_bytes = self.peak_bytes = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and (storage := tensor.untyped_storage()) not in self.seen:
                self.seen.add(storage)
                self.count(storage.nbytes())
                weakref.finalize(storage, self.count, -storage.nbytes())
        return result

    def count(self, size_bytes):
        self.live_bytes += size_bytes
        self.peak_bytes = max(self.peak_bytes, self.live_bytes)


def fused_attention(query, key, value, attn_mask=None, **_):
    bias = None if attn_mask is None else torch.empty(attn_mask.shape, dtype=query.dtype, device="meta")
    output = query.new_empty((*query.shape[:-1], value.shape[-1]))
    del bias
    return output


def main():
    torch.set_num_threads(1)
    torch.nn.functional.scaled_dot_product_attention = fused_attention
    for folder in map(Path, sys.argv[1:]):
        model = build(load_config(folder)[0], "meta")
        for attention, context, batch in SETTINGS:
            try:
                model.set_attn_implementation(attention)
            except ValueError:  # this family has no such implementation
                continue
            tokens = torch.zeros(batch, context, dtype=torch.long, device="meta")
            cache = tf.DynamicCache(config=model.config)
            with torch.no_grad(), PeakCounter(model) as counter:
                model(input_ids=tokens, use_cache=True, cache=cache, logits_to_keep=1)
            settings = {"attention": attention, "context": context, "batch": batch}
            print(
                json.dumps({"model": folder.name, **settings, "peak_bytes": counter.peak_bytes}), flush=True
            )


if __name__ == "__main__":
    main()
