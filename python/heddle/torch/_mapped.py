"""Moving weights out of the files that they are mapped from, as from_pretrained() leaves them.

Such memory takes no copy-on-write mark, so every call would have to read it all to see a change.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from heddle.torch._routes import PLAIN_TENSORS
from heddle.torch._weights import address_of, bytes_spanned


def _private_file_mappings() -> Iterator[range]:
    """A shared mapping must stay: writes to it are meant to reach the file."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, permissions, _, _, inode, *_ = line.split()
        if permissions.endswith(b"p") and inode != b"0":
            yield range(*(int(address, 16) for address in addresses.split(b"-")))


def _overlapping(tensors: list[Tensor]) -> Iterator[tuple[list[Tensor], int, int]]:
    """Each group that shares memory, with its first address and the one past its last."""
    group: list[Tensor] = []
    start = end = 0
    for tensor in sorted(tensors, key=address_of):
        if address_of(tensor) >= end:
            if group:
                yield group, start, end
            group, start = [], address_of(tensor)
        group.append(tensor)
        end = max(end, address_of(tensor) + bytes_spanned(tensor))
    if group:
        yield group, start, end


def move_out_of_files(model: nn.Module) -> None:
    """Tensors that shared memory go on sharing it."""
    borrowed = [
        tensor
        for tensor in (*model.parameters(), *model.buffers())
        if type(tensor) in PLAIN_TENSORS
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_quantized or tensor.is_nested or tensor.untyped_storage().resizable())
        and tensor.numel()
    ]
    mappings = list(_private_file_mappings()) if borrowed else []
    mapped = [t for t in borrowed if any(address_of(t) in mapping for mapping in mappings)]
    for group, start, end in _overlapping(mapped):
        if len({tensor.dtype for tensor in group}) > 1:
            continue
        cpu = torch.device("cpu")
        storage = torch._C._construct_storage_from_data_pointer(start, cpu, end - start).clone()
        for tensor in group:
            offset = (address_of(tensor) - start) // tensor.element_size()
            with torch.inference_mode(tensor.is_inference()):
                tensor.data = tensor.new_empty(0).set_(
                    storage, offset, tensor.shape, tensor.stride()
                )
