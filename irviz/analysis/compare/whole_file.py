"""Two runs over a whole file: matching their modules by name, and summing up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from irviz.analysis.compare.one_module import (
    RUN_NAMES,
    Comparison,
    Names,
    compare,
    function_names,
    listed_names,
    unmatched_module,
)
from irviz.analysis.run_outcome import failure_word
from irviz.progress import Progress
from irviz.store.database import Store
from irviz.text.wording import counted
from irviz.trace import Trace
from irviz.trace.difference import ModuleDifference


@dataclass(frozen=True, eq=False)
class Review:
    name: str
    """Of the input."""
    names: Names
    modules: list[tuple[int, Comparison]]
    """Each with its number in the second input; in the first, if only that has it."""

    @property
    def listed(self) -> list[tuple[int, Comparison]]:
        """Those that need a look."""
        return [
            (number, each) for number, each in self.modules if each.verdict != "same" or any(each.unmatched)
        ]

    def headline(self) -> str:
        counts = Counter(each.verdict for _, each in self.modules)
        differing, matched = counts["differs"], counts["differs"] + counts["same"] + counts["unknown"]
        verb = "differs" if 1 in (differing, matched) else "differ"
        text = f"{differing:,} of {counted(matched, 'module')} {verb}"
        if counts["unknown"]:
            text += f", and {counts['unknown']:,} could not be compared"
        return f"{text}."

    def summary(self) -> list[str]:
        groups: dict[str, list[str]] = defaultdict(list)
        for number, each in self.modules:
            for group in self._groups(each):
                groups[group].append(each.function or f"module {number}")
        lines = [self.headline(), *self._compilers()]
        for group, names in sorted(groups.items()):
            lines.append(f"{group} ({len(names):,}): {listed_names(names).replace('@module ', 'module ')}.")
        return lines

    def differences(self) -> list[ModuleDifference]:
        return [_difference(*each) for each in self.listed]

    def _compilers(self) -> Iterator[str]:
        """Where the runs' names don't tell, as those of saved traces don't."""
        runs = next((each.runs for _, each in self.modules if each.only is None), None)
        if runs and all(run.stored and run.recipe for run in runs) and runs[0].engine != runs[1].engine:
            yield f"{self.names[0]} ran on {runs[0].engine}, and {self.names[1]} on {runs[1].engine}."

    def _groups(self, module: Comparison) -> Iterator[str]:
        for side, (name, run) in enumerate(zip(self.names, module.runs, strict=True)):
            if module.only == side:
                yield f"Modules only in {name}"
            if run.error and module.only in (None, side):
                yield f"{name} {failure_word(run)}"
        if module.verdict == "same" and module.parting:
            yield "The same result by other steps"
        if module.is_printed_differently:
            yield "The same IR, printed differently"


def review(
    first: Sequence[tuple[int, Trace]],
    second: Sequence[tuple[int, Trace]],
    names: Names,
    progress: Progress,
    function: str | None = None,
) -> Review:
    """Each side's modules come with their numbers."""
    partners = partners_of([run for _, run in first], [run for _, run in second])
    modules, store = [], Store.temporary()
    for index, (number, run) in enumerate(second):
        progress.report(f"Comparing module {index + 1:,} of {len(second):,}")
        if index in partners:
            modules.append(
                (number, compare(first[partners[index]][1], run, progress, function, names, store))
            )
        else:
            modules.append((number, unmatched_module(run, 1, names)))
    matched = set(partners.values())
    gone = (each for index, each in enumerate(first) if index not in matched)
    modules += [(number, unmatched_module(run, 0, names)) for number, run in gone]
    return Review(modules[0][1].runs[1].source.file, names, modules)


def side_names(one: Trace, other: Trace) -> Names:
    """By their compilers, if those tell the runs apart."""
    first, second = ((run.recipe and run.recipe.tool) or "The embedded compiler" for run in (one, other))
    return file_names(first, second)


def file_names(one: str, other: str) -> Names:
    """The fewest last parts that tell two paths apart, as `old/bin/opt` and `new/bin/opt`."""
    paths = PurePath(one).parts, PurePath(other).parts
    for count in range(1, max(map(len, paths)) + 1):
        first, second = (str(PurePath(*parts[-count:])) for parts in paths)
        if first != second:
            return first, second
    return RUN_NAMES


def title(number: int, module: Comparison) -> str:
    place = f", line {module.line}" * (not module.runs[1].command)
    return f"module {number}{f' (@{module.function})' if module.function else ''}{place}"


def _difference(number: int, module: Comparison) -> ModuleDifference:
    steps = enumerate(zip(module.runs, module.parting_steps, strict=True))
    first, second = (
        {line.op: module.blame_text(line) for line in module.diff if line.blame and line.text[0] == sign}
        for sign in "-+"
    )
    return ModuleDifference(
        number,
        module.only == 0,
        title(number, module),
        f"@{module.function}" if module.function else f"module {number}",
        module.results.trace,
        [(side, run, step) for side, (run, step) in steps if step],
        [module.outcome(), *module.course(), *module.remarks()],
        module.stops(),
        (first, second),
    )


def partners_of(first: Sequence[Trace], second: Sequence[Trace]) -> dict[int, int]:
    """For the indices of the second's modules, those of the first's. Many tests may be called `@f`."""

    def names(run: Trace) -> list[Hashable]:
        own = run.at(0).root.symbol
        return [(own, name) for name in function_names(run)] or [own]

    keys: list[Callable[[Trace], list[Hashable]]] = [
        lambda run: [(*names(run), run.source.text.strip())],
        lambda run: [frozenset(names(run))],
        names,
        lambda run: [*function_names(run)],
    ]
    partners: dict[int, int] = {}
    for key in keys:
        taken, free = set(partners.values()), defaultdict[Hashable, list[int]](list)
        for index, run in enumerate(first):
            for each in key(run) if index not in taken else ():
                free[each].append(index)
        for index, run in enumerate(second):
            if index not in partners:
                votes = Counter(at for each in key(run) for at in free[each] if at not in taken)
                if votes:
                    partners[index] = votes.most_common(1)[0][0]
                    taken.add(partners[index])
    return partners
