"""How pixel loops are compiled: on first use, and then kept on disk."""

from numba import njit

compiled = njit(cache=True, fastmath=True, nogil=True, error_model="numpy")
