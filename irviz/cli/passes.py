"""`irviz passes`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from irviz.analysis import passes
from irviz.analysis.passes import PassSummary, signed, sum_of, summed
from irviz.analysis.run_outcome import ending
from irviz.cli.shared import options
from irviz.cli.shared.loading import LoadedInput
from irviz.cli.shared.printing import print_table, shown
from irviz.errors import UsageError
from irviz.text.wording import elide

_TITLES = ("ms", "ops", "arithmetic", "uncounted", "allocs", "copies")
_LONGEST_TARGET, _NAMED_OPS = 32, 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument(
        "--pass", metavar="NAME[:K]", dest="chosen", type=_choice,
        help="this pass, or its K-th run, with its ops by name and its patterns",
    )  # fmt: skip
    parser.add_argument("--by-name", action="store_true", help="add up each pass's runs, the slowest first")
    parser.add_argument("--all", action="store_true", help="list every run, however many there are")
    options.add_json(parser)
    options.add_recipe(parser)


def _choice(text: str) -> tuple[str, int]:
    name, _, number = text.rpartition(":")
    return (name, options.positive(number)) if name and number.isdecimal() else (text, 0)


def run(arguments: argparse.Namespace) -> int:
    if arguments.by_name and (arguments.json or arguments.chosen or arguments.all):
        raise UsageError("--by-name goes with none of --json, --pass and --all")
    input = LoadedInput(arguments)
    names, has_found, is_timed = set[str](), False, False
    name, number = arguments.chosen or ("", 0)
    for part in input.recorded():
        trace = part.trace
        runs = passes.pass_summaries(trace, function=arguments.function)
        names.update(each.name for each in runs)
        chosen = runs
        if name:
            chosen = [each for each in runs if each.name == name][max(number - 1, 0) : number or None]
        has_found |= bool(chosen)
        if arguments.json:
            input.add_json(part, passes=chosen, error=trace.error)
        elif chosen or not name:
            input.print_heading(part)
            if arguments.by_name:
                _print_by_name(runs)
            else:
                _print_runs(runs, chosen, arguments.all)
            if name:
                _print_details(chosen)
            is_timed |= any(each.seconds is not None for each in chosen)
            if stop := ending(trace) or "No pass ran." * (not runs):
                print(stop)
    if arguments.chosen and names and not has_found:
        raise UsageError(_why_no_run(name, number, names), input.name)
    if is_timed:
        print(f"\n{passes.TIME_NOTE}")
    return input.finish()


def _why_no_run(name: str, number: int, names: set[str]) -> str:
    if name in names:
        return f"{name} ran fewer than {number} times"
    return f"no pass named {name} ran" + "".join(
        f"; did you mean {each}?" for each in get_close_matches(name, names, 1)
    )


def _print_by_name(runs: list[PassSummary]) -> None:
    groups = passes.runs_by_name(runs)
    rows = [((f"{len(each):,}", sum_of(each).texts[0]), each, shown(each[0].name)) for each in groups]
    _print_changes(("runs", "steps"), rows)


def _print_runs(runs: list[PassSummary], chosen: list[PassSummary], lists_all: bool) -> None:
    """The chosen runs, and those nested in them."""
    inside = {each.index for each in chosen}
    for each in runs:
        if each.parent in inside:
            inside.add(each.index)
    listed = wanted = [each for each in runs if each.index in inside]
    if len(wanted) > passes.LONG_LIST and not lists_all:
        listed = passes.notable_runs(wanted)
    nested = passes.nest(wanted, listed)
    # With `--pass`, the nested runs are what was asked for.
    is_folded = len(listed) > passes.LONG_LIST and not lists_all and chosen is runs
    labels, rows = _labels(runs), []
    pending: list[tuple[PassSummary, PassSummary | None, int]] = [
        (each, None, 0) for each in nested.get(None, [])[::-1]
    ]
    while pending:
        run, above, depth = pending.pop()
        target = shown(elide(passes.short_target(run, above), _LONGEST_TARGET))
        name = f"{'  ' * depth}{labels[run.index]} {target}".rstrip()
        if not is_folded:
            pending += [(each, run, depth + 1) for each in nested.get(run.index, [])[::-1]]
        steps = "–".join(str(step) for step in dict.fromkeys((run.first_step, run.last_step)) if step)
        rows.append(((steps,), [run], name + " ▸" * (is_folded and run.index in nested)))
    _print_changes(("steps",), rows)
    if len(rows) < len(wanted):
        folded = " --pass opens one that has a ▸." * is_folded
        print(f"{len(rows):,} of {len(wanted):,} runs, without adaptors and those that changed nothing.")
        print(f"--all lists them all, and --by-name adds them up.{folded}")


def _labels(runs: list[PassSummary]) -> dict[int, str]:
    """As `--pass` takes them."""
    counts, seen, labels = Counter(each.name for each in runs), Counter[str](), {}
    for each in runs:
        seen[each.name] += 1
        labels[each.index] = shown(each.name) + f":{seen[each.name]}" * (counts[each.name] > 1)
    return labels


def _print_changes(
    titles: tuple[str, ...], rows: Sequence[tuple[Sequence[str], list[PassSummary], str]]
) -> None:
    """Each row has its first cells, the runs that it adds up, and its name."""
    table = [(*titles, *_TITLES, "pass")]
    for cells, runs, name in rows:
        ops = summed(each.ops for each in runs)
        notes = [f"{signed(change)} {shown(op)}" for op, change in islice(ops.items(), _NAMED_OPS)]
        notes += ["…"] * (len(ops) > _NAMED_OPS)
        notes += ["no change"] * all(each.is_idle for each in runs)
        notes += dict.fromkeys(each.incomplete for each in runs if each.incomplete)
        table.append((*cells, *sum_of(runs).texts[1:], name + f"  ({', '.join(notes)})" * bool(notes)))
    if rows:
        _print_table(table)


def _print_details(runs: list[PassSummary]) -> None:
    patterns = [(f"{count:,}", name) for name, count in summed(each.patterns for each in runs).items()]
    tables: dict[tuple[str, ...], Sequence[Sequence[str]]] = {
        ("before", "after", "change", "in all"): passes.total_details(runs),
        ("before", "after", "change", "op"): passes.op_details(runs),
        ("applied", "pattern"): patterns,
    }
    for titles, rows in tables.items():
        if rows:
            print()
            _print_table([titles, *([*row[:-1], shown(row[-1])] for row in rows)])


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    """All but the last column are aligned right. One with nothing under its title is left out."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    print_table(list(zip(*columns, strict=True)), range(len(columns) - 1))
