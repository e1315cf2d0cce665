"""The API's ops and values, each as it is at one step."""

import operator
from typing import TYPE_CHECKING, Any

from irviz import ir
from irviz import trace as core
from irviz.analysis.blame import OpHistory, op_history
from irviz.analysis.sources import Folders, sources_of
from irviz.analysis.why.attempts import WhyReport, about_op, why_report
from irviz.analysis.why.pass_search import OtherPasses, other_passes
from irviz.api.damage import NoSuchStep, explains_damage
from irviz.drawing.captions import op_notes
from irviz.errors import IrvizError
from irviz.tensors.arithmetic import arithmetic
from irviz.tensors.computations import computation
from irviz.tensors.constants.constant import Constant
from irviz.tensors.constants.search import constants_of
from irviz.tensors.elements import BadData
from irviz.tensors.encodings import encoding_name
from irviz.tensors.op_kinds import plain_name
from irviz.tensors.shapes import Shape, parse_shape, short_type

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _AtStep:
    """Two are equal if they are the same thing at the same step of one trace."""

    def __init__(self, trace: core.Trace, step: int, id: int) -> None:
        self._trace, self._module, self._key = trace, trace.at(step), (type(self), trace, step, id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _AtStep) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@explains_damage
class Value(_AtStep):
    """An op's result, or a block's argument."""

    def __init__(self, trace: core.Trace, step: int, value: ir.Value) -> None:
        super().__init__(trace, step, value.id)
        self._id = value.id
        shaped = parse_shape(value.type)
        shape = shaped or Shape("scalar", (), value.type or "")
        is_sized = not shape.scalable and bool(shaped or shape.bytes)
        self.name: str = value.name
        self.type: str | None = value.type
        """None where the text doesn't say."""
        dims = shape.dims and tuple(
            None if n in shape.scalable else size for n, size in enumerate(shape.dims)
        )
        self.shape: tuple[int | None, ...] | None = dims if shaped or is_sized else None
        """With None for a size that is dynamic or scalable. None if it is unranked, or no kind of number."""
        self.element: str | None = shape.element if shaped or is_sized else None
        self.bytes: int | None = shape.bytes if is_sized else None
        """When stored densely, each element in whole bytes."""

    @property
    def layout(self) -> str | None:
        """Its encoding, or its layout and memory space, as cards name it: `#blocked`."""
        return encoding_name(self._trace.history, self.type) or None

    @property
    def op(self) -> "Op | None":
        """The op whose result this is."""
        op = self._module.defining_op(self._id)
        return Op(self._trace, self._module.step, op) if op else None

    @property
    def constant(self) -> "NDArray[Any] | None":
        """Its elements, if it is a constant."""
        op = self.op
        return op.constant if op and not op.operands else None

    def __repr__(self) -> str:
        return f"<irviz.Value {self.name}: {short_type(self.type) or '?'}>"


@explains_damage
class Op(_AtStep):
    """An op at one step. Get one from `Graph.op` or `Graph.ops`."""

    def __init__(self, trace: core.Trace, step: int, op: ir.Op) -> None:
        super().__init__(trace, step, op.id)
        self._op = op
        self.id: int = op.id
        """The same at every step, and its node in `Graph.to_networkx`."""
        self.step: int = step
        self.name: str = op.name
        self.line: int | None = op.line or None
        self.location: str = op.location

    @property
    def attributes(self) -> dict[str, str]:
        """With the properties, as MLIR's text."""
        return dict(self._op.properties + self._op.attributes)

    @property
    def operands(self) -> list[Value]:
        values = (self._module.find_value(id) or ir.Value(0, "?", None, 0) for id in self._op.operands)
        return [Value(self._trace, self.step, value) for value in values]

    @property
    def results(self) -> list[Value]:
        return [Value(self._trace, self.step, value) for value in self._op.results]

    @property
    def kind(self) -> str:
        """What it is coloured by: `contraction`, `reduction`, `elementwise`, `layout` and so on."""
        return computation(self._module, self._op).kind

    @property
    def computes(self) -> str:
        """What it is called from afar: `matmul` or `sum` for a `linalg.generic`, and mostly its own name."""
        return computation(self._module, self._op).name or plain_name(self.name)

    @property
    def notes(self) -> list[str]:
        """What its card says under its name."""
        return op_notes(self._module, self._op, True)

    @property
    def arithmetic(self) -> int | None:
        """How many arithmetic operations one run of it does; None if they can't be counted."""
        return arithmetic(self._module, self._op)

    @property
    def constant(self) -> "NDArray[Any] | None":
        """The first of `constants`, which is a constant op's value."""
        return next(map(self._array, constants_of(self._module, self._op).values()), None)

    @property
    def constants(self) -> "dict[str, NDArray[Any]]":
        """Its data by attribute. Raises IrvizError if that is elided or doesn't fit its type."""
        return {name: self._array(each) for name, each in constants_of(self._module, self._op).items()}

    def at(self, step: int) -> "Op | None":
        """The same op after that many steps; None if it isn't there."""
        step = step_number(self._trace, step)
        op = self._trace.at(step).find_op(self.id)
        return Op(self._trace, step, op) if op else None

    def why(self, *, source: Folders = ()) -> WhyReport:
        """The patterns that were tried on it in the whole run, and why each failed."""
        return why_report([about_op(self._trace, self._op)], sources_of(self._trace, source))

    def other_passes(self, only: str = "*", *, opt: str = "") -> OtherPasses:
        """Run each pass and pattern set named like `only` on its function, to find those that rewrite it.

        They are those of `opt`, else of the compiler that this process recorded with, else the embedded one.
        """
        return other_passes(self._trace, self.id, only=only, compiler=core.Recipe(tool=opt))

    def blame(self) -> OpHistory:
        """Its whole history, what it was made from, and all that it became."""
        return op_history(self._trace, self._op)

    def _array(self, constant: Constant) -> "NDArray[Any]":
        from irviz.tensors.constants.values import decode

        try:
            return decode(constant).array()
        except BadData as error:
            raise IrvizError(
                f"{self.name}: {error.message}", self._trace.source.file, self._op.line
            ) from None

    def __repr__(self) -> str:
        op = self._op
        text = op.title
        if op.results:
            more = ", …" * (len(op.results) > 1)
            text = f"{op.results[0].name}{more} = {text} : {short_type(op.results[0].type) or '?'}{more}"
        return f"<irviz.Op {text}>"


def step_number(trace: core.Trace, step: int) -> int:
    """A negative step counts from the end, where -1 is the result."""
    count = len(trace.steps)
    if not -count - 1 <= step <= count:
        raise NoSuchStep(f"there is no step {step}: the last is {count}")
    return operator.index(step) % (count + 1)
