"""A process that compiles into the cache. Each line in is a list of entries, and gets a line out.

It ends with its input, and so with its parent.
"""

import gc
import json
import os
import sys
from contextlib import suppress

from ros2_vistars.compiling.kernel_list import Entry

_OBJECTS_PER_COLLECTION = 100_000  # Python's usual 700 costs a tenth of numba's time


def main() -> None:
    """Serve until the input ends."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    for line in sys.stdin:
        for row in json.loads(line):
            with suppress(Exception):  # the list may be out of date; a real error comes at the call
                Entry(*row).compile()
        print(flush=True)  # noqa: T201
    os._exit(0)  # freeing all that numba has built would take seconds


if __name__ == "__main__":
    main()
