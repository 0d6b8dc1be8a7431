"""Atomic access to shared words, and raw pointers, for compiled code.

Plain loads and stores will not do between threads: the compiler may hoist a load out of a loop, and
the processor may let an index be seen before the data that it covers.

numba's cache does not see changes here. Delete __pycache__ after editing this file.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

_WORD_BYTES = 8


def _word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(words.data, [arguments[1]])


@intrinsic
def load_acquire(typing: Any, words: Any, index: Any) -> Any:
    """words[index] of an int64 array, along with all that its writer wrote before storing it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = _word(context, builder, signature, arguments)
        return builder.load_atomic(word, "acquire", _WORD_BYTES)

    return types.int64(words, types.intp), generate


@intrinsic
def store_release(typing: Any, words: Any, index: Any, value: Any) -> Any:
    """Set words[index] of an int64 array, after every earlier read and write of this thread."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = _word(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], word, "release", _WORD_BYTES)
        return context.get_dummy_value()

    return types.none(words, types.intp, types.int64), generate


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    """An address, kept in an int64, as a pointer that `carray` accepts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.int64), generate
