"""Vectors of 64-bit words, and the bit instructions that numba has no names for.

numba leaves a loop scalar when it cannot rule out aliasing. These emit LLVM's portable vector
operations directly, so they give the same bits on every processor. None checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16  # words in a vector: enough independent work to hide an instruction's latency
_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), 64)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("words")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _splat(builder: Any, value: Any, kind: Any) -> Any:
    """Copy a scalar to every lane. A vector passes through."""
    if value.type == kind:
        return value
    first = builder.insert_element(kind(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Let a vector meet another vector, or a uint64, in a Python operator."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], _splat(builder, args[1], _WORDS))

    def result_type(left: Any, right: Any) -> Any:
        return _VECTOR if left == _VECTOR and right in (_VECTOR, types.uint64) else None

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, _Vector, _Vector)(emit)
    lower_builtin(operation, _Vector, types.uint64)(emit)


_define(operator.add, "add")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


@intrinsic
def broadcast(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _splat(builder, args[0], _WORDS)

    return _VECTOR(types.uint64), emit


@intrinsic
def load(typing: Any, words: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, words, args[0], args[1], _WORDS), align=8)

    return _VECTOR(words, types.int64), emit


@intrinsic
def store(typing: Any, words: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, words, args[0], args[1], _WORDS), align=8)

    return types.void(words, types.int64, _VECTOR), emit


@intrinsic
def any_bit(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.IntType(WIDTH)
        nonzero = builder.bitcast(builder.icmp_unsigned("!=", args[0], _WORDS(None)), lanes)
        return builder.icmp_unsigned("!=", nonzero, lanes(0))

    return types.boolean(_VECTOR), emit


@intrinsic
def equal_bytes(typing: Any, array: Any, start: Any, other: Any) -> Any:
    """A word whose bit k says whether array[start + k] == array[other + k]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (
            builder.load(_pointer(context, builder, array, args[0], index, _BYTES), align=1)
            for index in args[1:]
        )
        return builder.bitcast(builder.icmp_unsigned("==", left, right), _WORD)

    return types.uint64(array, types.int64, types.int64), emit


@intrinsic
def bytes_holding(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """A word whose bit k says whether array[start + k] == value."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = builder.load(_pointer(context, builder, array, args[0], args[1], _BYTES), align=1)
        right = _splat(builder, args[2], _BYTES)
        return builder.bitcast(builder.icmp_unsigned("==", left, right), _WORD)

    return types.uint64(array, types.int64, types.uint8), emit


@intrinsic
def widen(typing: Any, out: Any, start: Any, octets: Any, base: Any) -> Any:
    """out[start + k] = base + byte k of `octets`, for eight 32-bit numbers."""
    kind = ir.VectorType(ir.IntType(32), 8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        wide = builder.zext(builder.bitcast(args[2], ir.VectorType(_BYTES.element, 8)), kind)
        total = builder.add(wide, _splat(builder, args[3], kind))
        builder.store(total, _pointer(context, builder, out, args[0], args[1], kind), align=4)

    return types.void(out, types.int64, types.uint64, types.uint32), emit


@intrinsic
def look_up(typing: Any, out: Any, table: Any, indices: Any, start: Any) -> Any:
    """out[n] = table[indices[n]], for 16 bytes from `start`. The indices rise by 0 or 1."""
    narrow, wide = ir.VectorType(_BYTES.element, 16), ir.VectorType(ir.IntType(32), 16)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = builder.load(_pointer(context, builder, indices, args[2], args[3], wide), align=4)
        first = builder.extract_element(places, _WORD(0))
        steps = builder.trunc(builder.sub(places, _splat(builder, first, wide)), narrow)
        address = _pointer(context, builder, table, args[1], builder.zext(first, _WORD), narrow)
        window, result = builder.load(address, align=1), narrow(None)
        for lane in map(_WORD, range(16)):  # LLVM makes one shuffle of this
            byte = builder.extract_element(window, builder.extract_element(steps, lane))
            result = builder.insert_element(result, byte, lane)
        builder.store(result, _pointer(context, builder, out, args[0], args[3], narrow), align=1)

    return types.void(out, table, indices, types.int64), emit


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit
