"""The wheel's actions, rewriters and listeners, which its C API doesn't offer. `selftest` checks each fact.

They hold for iree-base-compiler 3.14.0 on x86-64 Linux with libstdc++. Importing this module raises
LookupError where the library lacks what it needs. No machine code is patched.
"""

import ctypes
import re
import traceback
from collections.abc import Callable
from ctypes import PYFUNCTYPE, addressof
from functools import cache
from struct import Struct
from typing import Any

from irviz.engines.embedded import capi
from irviz.engines.embedded.capi import Argument, Pair, Word
from irviz.engines.embedded.contexts import abandon
from irviz.engines.embedded.memory import BYTES, set_word, word
from irviz.engines.embedded.symbols import SymbolTable

_symbols = SymbolTable(capi.LIBRARY)
_base = capi.exported_address("mlirContextCreate") - _symbols.offset("mlirContextCreate")


def _function(name: str, result: Any, arity: int) -> Any:
    # PYFUNCTYPE throughout: CFUNCTYPE drops the GIL, and Python patterns then crash.
    return PYFUNCTYPE(result, *[Argument] * arity)(_base + _symbols.offset(name))


def _vtable(mangled_class: str) -> int:
    """What an object's first word holds: the vtable, past its offset-to-top and type info."""
    return _base + _symbols.offset("_ZTV" + mangled_class) + 16


# An object's class is told by its vtable.
PASS_ACTION = _vtable("N4mlir19PassExecutionActionE")
PATTERN_ACTION = _vtable("N4mlir18ApplyPatternActionE")
ITERATION_ACTION = _vtable("N12_GLOBAL__N_129GreedyPatternRewriteIterationE")
CONVERSION_ACTION = _vtable("N12_GLOBAL__N_121ApplyConversionActionE")
CONVERSION_REWRITER = _vtable("N4mlir25ConversionPatternRewriterE")
_GREEDY_DRIVERS = (
    _vtable("N12_GLOBAL__N_126RegionPatternRewriteDriverE"),
    _vtable("N12_GLOBAL__N_127MultiOpPatternRewriteDriverE"),
)

_FUNCTION_REF = Struct("Q Q").unpack_from
# An Action is a vtable, a TypeID and an ArrayRef of IR units; its subclass's first field follows.
_ACTION = Struct("16x Q 8x Q").unpack_from
# A Region is a block list's two links, then the op that holds it.
_REGION_CONTAINER = 16
# A Pattern is a root, a root kind, a 16-bit benefit, a context, SmallVector<_, 2>, then its name.
_PATTERN_BENEFIT = 12
_PATTERN_NAME = Struct("56x Q Q").unpack_from
# Pass's virtual functions: two destructors, getName, getDependentDialects, getArgument.
_PASS_NAME_SLOT, _PASS_ARGUMENT_SLOT = 2, 4
# A rewriter is a vtable, a context, then its listener.
REWRITER_LISTENER = 16
# The greedy driver's copy of GreedyRewriteConfig::listener. In-place folds reach no other listener.
GREEDY_LISTENER = 0x90
# A greedy driver is a listener (a vtable and a kind), and then its rewriter.
_GREEDY_REWRITER = 16
# ConversionConfig::listener follows a function_ref and two pointers.
_CONVERSION_LISTENER = 32
# A ForwardingListener is a vtable, a kind, then the listener that it forwards to.
_FORWARDS_TO = Struct("16x Q").unpack_from
# What the lambdas behind the actions capture, as word positions.
_REWRITER_AND_MATCHED = Struct("Q 56x Q").unpack_from
_ATTEMPT_PATTERN, _ATTEMPT_ON_FAILURE = 6, 9
_ITERATION_DRIVER = 1
_CONVERSION_CONFIG = 3

_register_handler = _function(
    "_ZN4mlir11MLIRContext21registerActionHandlerESt8functionIFvN4llvm12function_refIFvvEEERKNS_7tracing6ActionEEE",
    None, 2,
)  # fmt: skip
_fingerprint = _function("_ZN4mlir20OperationFingerPrintC1EPNS_9OperationEb", None, 3)
_range_element = _function(
    "_ZN4mlir10ValueRange20dereference_iteratorERKN4llvm12PointerUnionIJPKNS_5ValueEPNS_9OpOperandE"
    "PNS_6detail12OpResultImplEPKNS1_8RepeatedIS3_EEEEEl",
    Word, 2,
)  # fmt: skip
_diagnostic_text = _function("_ZNK4mlir10Diagnostic3strB5cxx11Ev", Word, 2)
_destroy_diagnostic = _function("_ZN4mlir10DiagnosticD2Ev", None, 1)
_free = PYFUNCTYPE(None, Word)(("free", ctypes.PyDLL(None)))
properties = _function("_ZN4mlir9Operation24getPropertiesAsAttributeEv", Word, 1)
remapped_value = _function("_ZN4mlir25ConversionPatternRewriter16getRemappedValueENS_5ValueE", Word, 2)
"""Has no side effect as long as no pattern is running, since then no type converter is set."""

_Call = cache(PYFUNCTYPE(None, Argument))
_CallWith = cache(PYFUNCTYPE(None, Argument, Argument))
_CallSlot = PYFUNCTYPE(None, Argument, Argument, Argument, Argument)
_Diagnostic, _String = Word * 64, Word * 4
_GetString = PYFUNCTYPE(Pair, Word)
_Handler = PYFUNCTYPE(None, Word, Word, Word)
_Slot = PYFUNCTYPE(None, Word, Word, Word, Word)
_no_manager = PYFUNCTYPE(ctypes.c_bool, Word, Word, ctypes.c_int)(lambda *_: False)
_digest = ctypes.create_string_buffer(20)
_digest_address = Argument(addressof(_digest))


def _code(callback: Any) -> int:
    return ctypes.cast(callback, ctypes.c_void_p).value or 0


def register_handler(context: int, handle: Callable[[int, int, int], None]) -> object:
    """Have `handle(storage, function_ref, action)` run every action. Keep the result while it may."""
    invoker = _Handler(handle)
    # libstdc++'s std::function: 16 bytes of storage, a manager, an invoker.
    function = (Word * 4)(0, 0, _code(_no_manager), _code(invoker))
    _register_handler(context, addressof(function))
    return invoker


def run(function_ref: int) -> None:
    code, closure = _FUNCTION_REF(BYTES, function_ref)
    _Call(code)(closure)


def _captured(function_ref: int, position: int) -> int:
    return word(_FUNCTION_REF(BYTES, function_ref)[1] + 8 * position)


def fingerprint(op: int, nested: bool) -> bytes:
    """A hash of an op's pointers. It leaves out the op's name and its block arguments' types."""
    _fingerprint(_digest_address, op, nested)
    return _digest.raw


def action_op(action: int) -> int:
    """The op of a pass action, or the region of an iteration. An IR unit's low bits are a tag."""
    return word(_ACTION(BYTES, action)[0]) & ~7


def iteration_op(action: int) -> int:
    return word(action_op(action) + _REGION_CONTAINER)


def action_subject(action: int) -> int:
    """The action's pass, its pattern, or its iteration number."""
    subject: int = _ACTION(BYTES, action)[1]
    return subject


def pass_names(pass_: int) -> tuple[str, str]:
    """A pass's command-line argument, and its class name."""
    argument, name = (
        _GetString(word(word(pass_) + 8 * slot))(pass_) for slot in (_PASS_ARGUMENT_SLOT, _PASS_NAME_SLOT)
    )
    return capi.string(argument.first, argument.second), capi.string(name.first, name.second)


def attempt(function_ref: int, action: int) -> tuple[int, int, tuple[int, ...], int, Any, int]:
    """An attempt's root, its rewriter, the address and size of the pattern's name, where it will leave
    whether it matched, and the function and argument that run it. All at once: a model makes a million."""
    units, pattern = _ACTION(BYTES, action)
    code, closure = _FUNCTION_REF(BYTES, function_ref)
    rewriter, matched = _REWRITER_AND_MATCHED(BYTES, closure)
    return word(units) & ~7, rewriter, _PATTERN_NAME(BYTES, pattern), matched, _Call(code), closure


def pattern_benefit(pattern: int) -> int:
    return ctypes.c_uint16.from_address(pattern + _PATTERN_BENEFIT).value


def veto(function_ref: int) -> None:
    """Fail an attempt without running it. A conversion that isn't told of the failure bans the pattern."""
    on_failure = _captured(function_ref, _ATTEMPT_ON_FAILURE)
    if word(on_failure):
        _CallWith(word(on_failure))(word(on_failure + 8), word(_captured(function_ref, _ATTEMPT_PATTERN)))


def iteration_driver(function_ref: int) -> int:
    return _captured(function_ref, _ITERATION_DRIVER)


def greedy_driver(rewriter: int) -> int:
    """The greedy driver that owns this rewriter, or 0."""
    return rewriter - _GREEDY_REWRITER if word(rewriter - _GREEDY_REWRITER) in _GREEDY_DRIVERS else 0


def conversion_listener_field(function_ref: int) -> int:
    return _captured(function_ref, _CONVERSION_CONFIG) + _CONVERSION_LISTENER


def value_range(owner: int, count: int) -> list[int]:
    reference = Word(owner)
    return [_range_element(addressof(reference), index) for index in range(count)]


def failure_reason(location: int, callback: int, closure: int) -> str:
    """Have a pattern's `function_ref<void(Diagnostic &)>` say why it did not match."""
    # A Diagnostic: a location, a severity (remark), SmallVector<_, 4> of arguments, then empty vectors.
    diagnostic = _Diagnostic(location, 3)
    address = addressof(diagnostic)
    diagnostic[2], diagnostic[3] = address + 32, 4 << 32
    _CallWith(callback)(closure, address)
    text = _String()  # a std::string: data, size, and room for short text
    _diagnostic_text(text, address)
    reason = capi.string(text[0], text[1])
    if text[0] != addressof(text) + 16:
        _free(text[0])
    _destroy_diagnostic(address)
    return reason


_FORWARDING_LISTENER = _vtable("N4mlir12RewriterBase18ForwardingListenerE")
_LISTENER_SLOTS = [word(_FORWARDING_LISTENER + 8 * slot) for slot in range(12)]
_REWRITER_LISTENER_KIND = 1


def _slot_name(code: int) -> str:
    """`OperationErased` and the like, from the slot's symbol. One `OperationReplaced` takes an op."""
    found = re.search(
        r"notify([A-Za-z]+?(?:ed|End|Begin|Failure))E(PNS_9OperationES3_)?", _symbols.name_at(code - _base)
    )
    return "" if not found else found[1] + ("WithOp" if found[2] else "")


LISTENER_SLOT_NAMES = [_slot_name(code) for code in _LISTENER_SLOTS]


class Listeners:
    """ForwardingListeners that tell Python first. Each callback gets the call's three argument words."""

    def __init__(self, callbacks: dict[str, Callable[[int, int, int], None]]) -> None:
        self._vtable = (Word * len(_LISTENER_SLOTS))(*_LISTENER_SLOTS)
        self._slots: list[Any] = []
        # Drivers keep a listener for as long as they like, so none is freed before the run ends.
        self._by_target: dict[tuple[int, int], Any] = {}
        for name, callback in callbacks.items():
            slot = LISTENER_SLOT_NAMES.index(name)
            self._slots.append(self._forwarding(callback, _CallSlot(_LISTENER_SLOTS[slot])))
            self._vtable[slot] = _code(self._slots[-1])

    @staticmethod
    def _forwarding(callback: Callable[[int, int, int], None], forward: Any) -> Any:
        def call(this: int, first: int, second: int, third: int) -> None:
            try:
                callback(first, second, third)
            except BaseException:
                abandon(traceback.format_exc())
            if _FORWARDS_TO(BYTES, this)[0]:
                forward(this, first, second, third)

        return _Slot(call)

    def listen(self, field: int) -> int:
        """Put a listener in front of the one that `field` points to, and return that one."""
        old = word(field)
        if old and word(old) == addressof(self._vtable):
            return old
        # A listener is a vtable and a kind. A plain builder's listener gets insertions only.
        full = old if old and ctypes.c_int.from_address(old + 8).value == _REWRITER_LISTENER_KIND else 0
        if (old, full) not in self._by_target:
            self._by_target[old, full] = (Word * 4)(
                addressof(self._vtable), _REWRITER_LISTENER_KIND, old, full
            )
        set_word(field, addressof(self._by_target[old, full]))
        return old
