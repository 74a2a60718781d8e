"""Whether there is room for NumPy, whose BLAS ends the whole process if it cannot reserve its buffers."""

import sys

_ROOM_FOR_NUMPY = 1 << 30  # bytes of address space


def has_room_for_numpy() -> bool:
    if sys.platform == "win32" or "numpy" in sys.modules:
        return True
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return limit == resource.RLIM_INFINITY or limit >= _ROOM_FOR_NUMPY
