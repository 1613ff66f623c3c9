"""Loops that NumPy cannot express, compiled for the CPU by numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic

Loop = TypeVar("Loop", bound=Callable[..., object])


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache fails the call on a full disk, and every later one on a damaged file."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Compiled code needs only the runtime. Numba would load its compiler too, for 0.2 s.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(loop: Loop) -> Loop:
    """Compiled at its first call, and kept on disk if it can be. Other threads run meanwhile.

    The kept copy is renewed only when the loop's own file changes. So a loop must use no constant
    or kernel from another file.
    """
    compiled: Loop = numba.njit(loop, nogil=True)
    # What `cache=True` does. It raises where no folder is writable.
    with suppress(RuntimeError):
        vars(compiled)["_cache"] = _OptionalCache(loop)
    return compiled


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        # For reading, into every cache, as data.
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, numba.intp), emit


# In a kernel, `prefetch(array, i)` starts to load `array.flat[i]` into the cache and does not wait.
# On a large graph, waiting for memory is most of a loop's time. Any i is safe.
prefetch = cast("Callable[[Any, Any], None]", _prefetch)
