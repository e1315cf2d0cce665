"""Short ways to read a text and look at what came of it."""

from irviz.ir import Module
from irviz.text.reader import read_module


def read(text):
    """The module of a text that must have no problems."""
    history, problems = read_module(text)
    assert problems == []
    return Module(history)


def read_broken(text):
    history, problems = read_module(text)
    return Module(history), problems


def names(module):
    return [op.name for op in module.walk()]


def op_named(module, name):
    return next(op for op in module.walk() if op.name == name)


def operand_names(module, op):
    return [value and value.name for value in map(module.find_value, op.operands)]


def arguments(module, op):
    return [(value.name, value.type) for block in module.blocks_of(op) for value in block.arguments]


def value_types(module):
    return {value.name: value.type for op in module.walk() for value in op.results}
