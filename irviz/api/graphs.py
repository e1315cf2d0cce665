"""The API's graphs: the IR at one step, or a slice of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from irviz import ir
from irviz.analysis.blame import Origin, origins
from irviz.api import notebooks
from irviz.api.damage import explains_damage
from irviz.api.exports import ExportOptions, Selector, Subject
from irviz.api.ops import Op
from irviz.engines.custom_syntax import print_step
from irviz.errors import UsageError
from irviz.export.choosing import matching_ops
from irviz.export.request import FilePath
from irviz.graph.dataflow import dataflow
from irviz.graph.layer_runs import LayerRun, layer_runs
from irviz.tensors.arithmetic import Total, total

if TYPE_CHECKING:
    import networkx


@explains_damage
class Graph:
    """The IR at one step. Get one from `Trace.graph`, `Step.before` or `Step.after`."""

    def __init__(
        self, subject: Subject, step: int, scope: int = 0, slice: ExportOptions | None = None
    ) -> None:
        """A slice is given as export options, so that it holds just what its picture shows."""
        self._subject, self._trace = subject._replace(scope=scope), subject.trace
        self._module, self._scope = subject.trace.at(step), scope
        self._top = self._module.find_op(scope)
        self._options: ExportOptions = {**(slice or {}), "graph": True}
        [self._figure] = self._subject.figures(subject.request(str(step), self._options))
        self._only = self._figure.view.only

    def ops(self, query: Selector | None = None) -> list[Op]:
        """All its ops in source order, or those of a line, a `%value` or a search."""
        ops = self._records()
        if query is not None:
            ids = matching_ops(self._figure, self._subject.query(query))
            ops = (self._module.op(id) for id in ids if self._only is None or id in self._only)
        return [Op(self._trace, self._module.step, op) for op in ops]

    def op(self, query: Selector) -> Op:
        """Raises IrvizError unless just one op matches."""
        if len(found := self.ops(query)) != 1:
            count = f"{len(found):,} ops match" if found else "no op matches"
            advice = "; `ops` gives them all" * bool(found)
            raise UsageError(
                f"{count} {query!r} at step {self._module.step}{advice}", self._trace.source.file
            )
        return found[0]

    def producers(self, op: Selector) -> "Graph":
        """The op and all that it depends on."""
        return self._slice({"select": op, "slice": "producers"})

    def users(self, op: Selector) -> "Graph":
        """The op and all that depends on it."""
        return self._slice({"select": op, "slice": "users"})

    def between(self, one: Selector, other: Selector) -> "Graph":
        """All on any path between the two, whichever comes first."""
        return self._slice({"select": [one, other], "slice": "between"})

    def around(self, op: Selector, distance: int = 1) -> "Graph":
        """All within so many edges of the op, either way."""
        return self._slice({"select": op, "distance": distance})

    def arithmetic(self) -> Total:
        """The sum over its ops and the loops around them, and how many ops couldn't be counted."""
        return total(self._module, self._records())

    def layers(self) -> list[LayerRun]:
        """Its runs of repeated layers, and what lies between them."""
        if self._only is not None:
            raise UsageError("a slice has no layers; ask the graph that it was taken from")
        return layer_runs(self._module, self._scope)

    def blame(self) -> list[Origin]:
        """Each op with the step that made it."""
        return list(origins(self._trace, self._module.step, self._records()))

    def to_mlir(self) -> str:
        if self._only is not None:
            raise UsageError("a slice is not whole IR; print the graph that it was taken from")
        return print_step(self._trace, self._module.step, self._top)[0]

    def to_networkx(self, *, memory: bool = False) -> "networkx.MultiDiGraph[int]":
        """A node for each op and block argument, and an edge for each use. Ids last across steps.

        With `memory`, also an edge from each op that writes a buffer to each that may read what it wrote.
        """
        graph = dataflow(self._module, self._scope, memory=memory)
        if (only := self._only) is not None:
            sources = (source for source, user in graph.edges() if user in only)
            used = {id for id in sources if graph.nodes[id]["kind"] == "argument"}
            graph.remove_nodes_from(graph.nodes - only - used)
        for node in graph.nodes.values():
            if op := node.pop("op", None):
                node["results"] = {value.name: value.type for value in op.results}
                node["attributes"] = dict(op.properties + op.attributes)
        return graph

    def export(self, path: FilePath, **options: Unpack[ExportOptions]) -> None:
        """Draw it, in the format that the path's extension names."""
        if self._only is not None and (again := options.keys() & {"function", "select", "slice", "distance"}):
            raise UsageError(f"this graph is a slice already, and takes no `{again.pop()}`")
        self._subject.export(path, str(self._module.step), self._options | options)

    def _slice(self, options: ExportOptions) -> "Graph":
        if self._only is not None:
            raise UsageError("this graph is a slice already; slice the graph that it was taken from")
        return Graph(self._subject, self._module.step, self._scope, options)

    def _records(self) -> Iterator[ir.Op]:
        inside = islice(self._module.walk(self._top), 1, None)
        return (op for op in inside if self._only is None or op.id in self._only)

    def _repr_svg_(self) -> str | None:
        return None if notebooks.is_large(self._records()) else notebooks.picture(self._figure)

    def _repr_html_(self) -> str | None:
        if not notebooks.is_large(self._records()):
            return None
        names = Counter(op.name for op in self._records())
        advice = "Too large to draw here. Take one function, or a slice such as graph.around(op)."
        heading = f"{self._title()}: {names.total():,} ops. {advice}"
        return notebooks.table(heading, ("op", "count"), notebooks.ends(names.most_common(), tail=0))

    def _title(self) -> str:
        subject = f"@{self._top.symbol}" if self._top else self._trace.source.file
        return f"{'a slice of ' * (self._only is not None)}{subject} at step {self._module.step}"

    def __repr__(self) -> str:
        return f"<irviz.Graph of {self._title()}>"
