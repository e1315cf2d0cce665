"""What patterns usually test of an op: where its operands come from, who uses them, and what is dynamic."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from irviz.ir import Module, Op, Value
from irviz.tensors.attributes import DYNAMIC, parse_sizes
from irviz.tensors.shapes import parse_shape, strided_layout
from irviz.text.wording import counted


@dataclass(frozen=True)
class ValueFacts:
    name: str
    type: str | None
    producer: str | None
    """The name of the op that defines it; None for a block's argument."""
    constant: bool
    users: int
    uses: int
    """More than `users` if an op takes it twice. `hasOneUse` counts these."""
    dynamic: list[str]
    """Such as `dim 0`, `rank`, `stride 1` and `offset`."""

    @property
    def origin(self) -> str:
        return f"from {self.producer}" if self.producer else "a block argument"

    @property
    def usage(self) -> str:
        """`2 users`, or `1 user, 2 uses`."""
        uses = f", {self.uses:,} uses" if self.uses != self.users else ""
        return f"{counted(self.users, 'user')}{uses}"

    @property
    def variability(self) -> str:
        return f"dynamic {', '.join(self.dynamic)}" if self.dynamic else ""


@dataclass(frozen=True)
class OpFacts:
    step: int = field(compare=False)
    """They are of the IR after this step."""
    operands: list[ValueFacts]
    results: list[ValueFacts]
    dynamic: list[str]
    """The op's own settings that are given by operands, such as `offsets[1]`."""

    @property
    def heading(self) -> str:
        when = f"after step {self.step:,}" if self.step else "in the input"
        return f"What those with no reason last saw, {when}"

    @property
    def remark(self) -> str:
        """What the values' own rows don't say."""
        if self.dynamic:
            return f"dynamic {', '.join(self.dynamic)}"
        values = [*self.operands, *self.results]
        is_shaped = any(parse_shape(each.type) for each in values)
        return "no dynamic shapes" if is_shaped and not any(each.dynamic for each in values) else ""


def op_facts(module: Module, op: Op) -> OpFacts:
    operands = filter(None, map(module.find_value, op.operands))
    settings = [
        f"{name.removeprefix('static_')}[{index}]"
        for name, text in op.properties + op.attributes
        if name.startswith("static_")
        for index, size in enumerate(parse_sizes(text))
        if size == DYNAMIC
    ]
    return OpFacts(
        module.step,
        [_value_facts(module, each) for each in operands],
        [_value_facts(module, each) for each in op.results],
        settings,
    )


def _value_facts(module: Module, value: Value) -> ValueFacts:
    producer = module.defining_op(value.id)
    uses = [user.operands.count(value.id) for user in module.iter_users(value.id)]
    is_constant = bool(producer and producer.is_constant)
    name, dynamic = producer.name if producer else None, list(_dynamic(value.type))
    return ValueFacts(value.name, value.type, name, is_constant, len(uses), sum(uses), dynamic)


def _dynamic(type: str | None) -> Iterator[str]:
    if not (shape := parse_shape(type)):
        return
    if shape.dims is None:
        yield "rank"
    yield from (f"dim {dim}" for dim, size in enumerate(shape.dims or ()) if size is None)
    yield from (f"scalable dim {dim}" for dim in shape.scalable)
    offset, strides = strided_layout(shape.extra) or (0, ())
    yield from (f"stride {dim}" for dim, step in enumerate(strides) if step is None)
    if offset is None:
        yield "offset"
