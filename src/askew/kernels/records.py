"""Find where the records of delimited text end."""

import numpy as np

from askew.arrays import Array, Ints
from askew.kernels.jit import kernel
from askew.kernels.lanes import equal, load, lowest_bit, splat

WIDTH = 64
QUOTE, NEWLINE, SPACE = b'"\n '


def record_ends(text: Array, size: int, separator: int, room: Ints) -> Ints:
    """For the first `size` bytes, which start a record: (2, records), the offset after each and the lines up to it.

    `text` has WIDTH bytes to spare. `room` is (2, most records), and the result is a view of it.
    """
    return room[:, : _record_ends(text, size, separator, room)]


@kernel
def _record_ends(text: Array, size: int, separator: int, found: Ints) -> int:
    """A quote opens a cell only at its start, or straight after a closing one, where the two stand for one quote."""
    count, lines, closed, quoted = 0, 0, -2, False
    for start in range(0, size, WIDTH):
        block = load(text, start, WIDTH)
        bits = equal(block, splat(np.uint8(QUOTE), WIDTH)) | equal(block, splat(np.uint8(NEWLINE), WIDTH))
        while bits:
            at = start + lowest_bit(bits)
            bits &= bits - 1
            if at >= size or count == found.shape[1]:
                return count
            if text[at] == NEWLINE:
                lines += 1
                found[0, count], found[1, count] = at + 1, lines
                count += not quoted
            elif quoted:
                quoted, closed = False, at
            else:
                before = at - 1 - (at > 1 and text[at - 1] == SPACE and separator != SPACE)
                quoted = before < 0 or closed == at - 1 or text[before] == separator or text[before] == NEWLINE
    return count
