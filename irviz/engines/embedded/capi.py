"""The part of MLIR's stable C API that the recorder uses, on plain addresses.

MLIR's Python objects would keep ops alive in a table of their own and cost ten times as much.
"""

import ctypes
from pathlib import Path
from typing import Any

from iree.compiler import _mlir_libs, ir

from irviz.engines.embedded.memory import BYTES

LIBRARY = next(Path(_mlir_libs.__file__).parent.glob("*IREECompiler.*"))
# PyDLL keeps the GIL, which Python patterns further down the stack rely on.
_library = ctypes.PyDLL(str(LIBRARY))

Word = ctypes.c_uint64
"""Pointers and sizes alike; unlike c_void_p it gives 0 for null."""
Argument = ctypes.c_void_p
"""The same, on the way in: ctypes converts this type twice as fast."""


class Pair(ctypes.Structure):
    """Two words returned by value: a string's data and size, or an attribute's name and value."""

    _fields_ = (("first", Word), ("second", Word))


def _function(name: str, arity: int = 1, result: Any = Word) -> Any:
    function = getattr(_library, name)
    function.restype, function.argtypes = result, [Argument] * arity
    return function


op_name = _function("mlirOperationGetName")
op_location = _function("mlirOperationGetLocation")
op_block = _function("mlirOperationGetBlock")
op_next = _function("mlirOperationGetNextInBlock")
op_is_ancestor = _function("mlirOperationIsAncestor", 2, ctypes.c_bool)
operand_count = _function("mlirOperationGetNumOperands")
operand = _function("mlirOperationGetOperand", 2)
result_count = _function("mlirOperationGetNumResults")
result = _function("mlirOperationGetResult", 2)
region_count = _function("mlirOperationGetNumRegions")
region = _function("mlirOperationGetRegion", 2)
successor_count = _function("mlirOperationGetNumSuccessors")
successor = _function("mlirOperationGetSuccessor", 2)
discardable_count = _function("mlirOperationGetNumDiscardableAttributes")
discardable = _function("mlirOperationGetDiscardableAttribute", 2, Pair)
first_block = _function("mlirRegionGetFirstBlock")
block_next = _function("mlirBlockGetNextInRegion")
block_parent = _function("mlirBlockGetParentOperation")
first_op = _function("mlirBlockGetFirstOperation")
argument_count = _function("mlirBlockGetNumArguments")
argument = _function("mlirBlockGetArgument", 2)
argument_owner = _function("mlirBlockArgumentGetOwner")
is_result = _function("mlirValueIsAOpResult", 1, ctypes.c_bool)
result_owner = _function("mlirOpResultGetOwner")
value_type = _function("mlirValueGetType")
first_use = _function("mlirValueGetFirstUse")
next_use = _function("mlirOpOperandGetNextUse")
use_owner = _function("mlirOpOperandGetOwner")
is_dictionary = _function("mlirAttributeIsADictionary", 1, ctypes.c_bool)
entry_count = _function("mlirDictionaryAttrGetNumElements")
entry = _function("mlirDictionaryAttrGetElement", 2, Pair)
type_attribute = _function("mlirTypeAttrGet")
location_attribute = _function("mlirLocationGetAttribute")
_identifier = _function("mlirIdentifierStr", 1, Pair)

_unwrap = ctypes.PYFUNCTYPE(Word, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_wrap = ctypes.PYFUNCTYPE(ctypes.py_object, Word, ctypes.c_char_p, Word)(("PyCapsule_New", ctypes.pythonapi))
_ATTRIBUTE_CAPSULE = b"iree.compiler.ir.Attribute._CAPIPtr"


def address_of(wrapper: Any, kind: str) -> int:
    """The C++ object behind one of MLIR's Python objects; `kind` is `Operation` or `Context`."""
    address: int = _unwrap(wrapper._CAPIPtr, f"iree.compiler.ir.{kind}._CAPIPtr".encode())
    return address


def exported_address(name: str) -> int:
    return ctypes.cast(getattr(_library, name), ctypes.c_void_p).value or 0


def attribute_object(address: int) -> Any:
    return ir.Attribute._CAPICreate(_wrap(address, _ATTRIBUTE_CAPSULE, 0))


def string(data: int, size: int) -> str:
    return str(BYTES[data : data + size], errors="replace")


def identifier(address: int) -> str:
    text = _identifier(address)
    return string(text.first, text.second)
