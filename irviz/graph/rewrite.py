"""A step as a rule: these ops become those. It costs what the step changed, whatever the function's size."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import NamedTuple

from irviz.graph.dead_ops import left_unused
from irviz.graph.differences import differs_only_in_operands
from irviz.graph.marks import Role, matched_op
from irviz.graph.ops import is_leaf, is_minor
from irviz.graph.replacements import Replacements
from irviz.ir import Module, Op
from irviz.ir.history import KINDS, OP
from irviz.progress import Progress
from irviz.text.wording import elide
from irviz.trace import Changes, Trace

Swap = tuple[int, int]
"""An old value, and the new one that a user takes instead."""

GONE: tuple[Role, ...] = ("erased", "dead")
WHOLE: tuple[Role, ...] = ("added", *GONE)
"""These come or go together with what is nested in them."""

LARGEST_RULE = 30
"""One pattern's or fold's ops are a single change up to this many, not counting leaves and nested ops."""
LARGEST_CHANGE = 16
"""Other steps are split into changes of at most this many ops."""
MOST_NESTED = 80
"""An op with more changed ops inside it does not stand for them: they are changes of their own."""
MANY_OPS = 150
"""A step of more ops is worth reading the whole module's order for."""
LONGEST_NAME = 16
BATCH = 8
"""Lone ops to which the same thing happened, such as hoisted constants, are shown this many at a time."""


class Change(NamedTuple):
    """Ops that belong in one picture."""

    ops: tuple[int, ...]
    """Those with a role, less the ones that are nested in an op that comes or goes whole."""
    users: tuple[int, ...] = ()
    """The ops that only take a new value in place of one of these ops' old ones."""
    swaps: tuple[Swap, ...] = ()
    """The values that those users lose and gain."""
    is_part: bool = False
    """Values tie it to other changes of the step."""
    shared: tuple[int, ...] = ()
    """Ops of other changes that these became or came from, where all were too many for one picture."""


@dataclass(eq=False)
class Rewrite:
    """The difference between the IR after step `first` and after step `last`."""

    trace: Trace
    first: int
    last: int
    root: int = 0
    """The op that was matched, if this is one pattern, fold or removal."""
    roles: dict[int, Role] = field(default_factory=dict)
    erased_later: dict[int, int] = field(default_factory=dict)
    """For each dead op, the step that erases it."""
    replaced: dict[int, int] = field(default_factory=dict)
    """For each replaced value, the value that took its place."""
    changes: list[Change] = field(default_factory=list)
    change_of: dict[int, int] = field(default_factory=dict)
    """For each op that the step touched, the index of a change that shows it."""
    nested: dict[int, list[int]] = field(default_factory=dict)
    """For an op of a change, the ops in it that come or go with it."""

    @property
    def before(self) -> Module:
        return self.trace.at(self.first)

    @property
    def after(self) -> Module:
        return self.trace.at(self.last)

    def versions(self, id: int) -> Iterator[tuple[Module, Op]]:
        """The op before and after, where it exists."""
        return ((module, op) for module in (self.before, self.after) if (op := module.find_op(id)))

    def first_version(self, id: int) -> tuple[Module, Op]:
        return next(self.versions(id))

    def is_within(self, change: Change, scope: int) -> bool:
        """Is any of its ops this op, or in it? Everything is within scope 0."""
        versions = (version for id in change.ops for version in self.versions(id))
        nests = ((op, *module.ancestors(op)) for module, op in versions)
        return not scope or any(op.id == scope for op in chain.from_iterable(nests))

    def title(self, change: Change) -> str:
        """A change in a few words: `%x: transpose, pack → pack`."""
        if not change.ops:
            return "no op changed"
        own, shared = (
            [(self.roles[id], *self.first_version(id)) for id in ids] for ids in (change.ops, change.shared)
        )
        ops = ([entry for entry in own if not is_leaf(*entry[1:])] or own) + shared
        old = _names(op for role, _, op in ops if role in GONE)
        new = _names(op for role, _, op in ops if role == "added")
        role, _, first = next((entry for entry in ops if entry[0] != "added"), ops[0])
        value = f"@{first.symbol}" if first.symbol else first.results[0].name if first.results else ""
        if old and new:
            words = f"{old} → {new}"
        elif old:
            results = (value.id for role, _, op in ops if role in GONE for value in op.results)
            is_replaced = change.users or change.shared or any(id in self.replaced for id in results)
            words = f"{old} {'replaced' if is_replaced else 'erased'}"
        else:
            words = f"{_names(op for each, _, op in ops if each == role)} {role}"
        words += " (part)" * bool(shared)
        return f"{elide(value, LONGEST_NAME)}: {words}" if value else words


def find_rewrite(
    trace: Trace, first: int, last: int, progress: Progress | None = None, changes: Changes | None = None
) -> Rewrite:
    """Pass the `changes` between the two steps if they are known already."""
    progress = progress or Progress()
    changes = changes or trace.changes(first, last)
    rewrite = Rewrite(trace, first, last, matched_op(trace, first, last))
    replacements = Replacements(trace, first, last, progress)
    rewrite.replaced = replacements.replaced
    if last > first + 1:  # a chain may end in a value that is then erased
        ends = progress.checking(rewrite.replaced.items())
        rewrite.replaced = {old: new for old, new in ends if rewrite.after.find_value(new)}
    roles = rewrite.roles
    roles.update(dict.fromkeys(changes.erased, "erased"))
    unused = left_unused(trace, first, last, changes, progress)
    rewrite.erased_later = {id: step for id, step in unused.items() if step}
    roles.update((id, "dead" if step else "unused") for id, step in unused.items())
    roles.update(dict.fromkeys(changes.inserted, "added"))
    roles.update((id, "moved") for id in changes.moved if roles.get(id, "unused") == "unused")

    users: dict[int, dict[Swap, int]] = {}
    for id in progress.checking(changes.modified):
        if causes := _rewiring_causes(rewrite, id):
            users[id] = causes
    roles.update((id, "modified") for id in changes.modified if id not in users and roles.get(id) != "dead")
    users = {id: causes for id, causes in users.items() if id not in roles}
    _Splitter(rewrite, users, replacements, progress).split()
    return rewrite


def _rewiring_causes(rewrite: Rewrite, id: int) -> dict[Swap, int]:
    """If the op changed only because its operands were replaced, the op that came or went for each.

    The replacements are noted in the rewrite.
    """
    before, after = rewrite.before, rewrite.after
    old, new = before.op(id), after.op(id)
    if id == rewrite.root or not differs_only_in_operands(before, old, after, new):
        return {}
    swaps = {was: now for was, now in zip(old.operands, new.operands, strict=True) if was != now}
    causes: dict[Swap, int] = {}
    for was, now in swaps.items():
        producers = filter(None, (before.defining_op(was), after.defining_op(now)))
        if not (found := [op.id for op in producers if rewrite.roles.get(op.id) in (*WHOLE, "unused")]):
            return {}
        causes[was, now] = found[0]
    for was, now in swaps.items():
        rewrite.replaced.setdefault(was, now)
    return causes


def _names(ops: Iterable[Op]) -> str:
    counts = Counter(op.name.split(".", 1)[-1] for op in ops)
    names = [name if count == 1 else f"{name} ×{count}" for name, count in counts.items()]
    return ", ".join([*names[:2], "…"] if len(names) > 2 else names)


class _Splitter:
    """Groups a rewrite's ops into changes. Old and new ops meet only where the IR ties them together."""

    def __init__(
        self,
        rewrite: Rewrite,
        users: dict[int, dict[Swap, int]],
        replacements: Replacements,
        progress: Progress,
    ) -> None:
        self._rewrite, self._replacements = rewrite, replacements
        self._users = users
        self._checked = progress.checking
        self._versions = {id: list(rewrite.versions(id)) for id in self._checked(rewrite.roles)}
        if not all(self._versions.values()):
            raise rewrite.trace.history.fault(f"step {rewrite.last} changes an op that it doesn't have")
        self._holder = self._holders()
        """For each op with a role, the outermost op that stands for it, which may be itself."""
        self._groups = {id: [id] for id in self._holder.values()}
        """The ops of a group all have the same list."""
        self._tied: set[int] = set()
        self._counterpart: dict[int, int] = {}
        """An op that this one became or came from."""
        self._family: dict[int, int] = {}
        """One id for the ops that the steps say belong together. No guess joins two families."""

    def split(self) -> None:
        rewrite = self._rewrite
        if self._is_one_change():
            groups = [list(self._groups)]
        else:
            self._join()
            groups = self._batched(group for id, group in self._groups.items() if id == group[0])
        index = {id: number for number, group in enumerate(groups) for id in group}
        rewrite.change_of = {id: index[holder] for id, holder in self._holder.items()}
        for id, holder in self._holder.items():
            if id != holder:
                rewrite.nested.setdefault(holder, []).append(id)
        users: list[dict[int, None]] = [{} for _ in groups]
        swaps: list[dict[Swap, None]] = [{} for _ in groups]
        for user, causes in self._checked(self._users.items()):
            for swap, cause in causes.items():
                number = rewrite.change_of[user] = rewrite.change_of[cause]
                users[number][user] = swaps[number][swap] = None
        rewrite.changes = [
            Change(
                tuple(group),
                tuple(users[number]),
                tuple(swaps[number]),
                not self._tied.isdisjoint(group),
                self._shared(group),
            )
            for number, group in enumerate(groups)
        ]

    def _shared(self, group: list[int]) -> tuple[int, ...]:
        others = (self._counterpart[id] for id in group if id in self._counterpart)
        change_of = self._rewrite.change_of
        return tuple(dict.fromkeys(id for id in others if change_of[id] != change_of[group[0]]))[:BATCH]

    def _is_one_change(self) -> bool:
        if not self._rewrite.root or len(self._groups) > MANY_OPS:
            return len(self._groups) <= BATCH
        return sum(not is_leaf(*self._versions[id][0]) for id in self._groups) <= LARGEST_RULE

    def _holders(self) -> dict[int, int]:
        roles = self._rewrite.roles
        is_whole = {id for id, role in roles.items() if role in WHOLE}.__contains__
        nests: dict[tuple[int, int], list[int]] = {}
        around: dict[int, list[int]] = {}
        for id in self._checked(roles):
            around[id] = []
            for module, op in self._versions[id]:
                if (key := (module.step, op.parent)) not in nests:
                    nests[key] = list(takewhile(is_whole, (each.id for each in module.ancestors(op))))
                around[id] += nests[key]
        sizes = Counter(chain.from_iterable(map(set, around.values())))
        holders = {}
        for id, outer in around.items():
            small = [each for each in outer if sizes[each] <= MOST_NESTED]
            # An op that moves between two holders may be hidden in neither.
            holders[id] = small[-1] if small and roles[id] in WHOLE else id
        return holders

    def _join(self) -> None:
        """The strongest ties come first, since a change that is full takes no more ops."""
        rewrite = self._rewrite
        leaves = {id for id in self._checked(self._versions) if is_leaf(*self._versions[id][0])}
        if rewrite.last > rewrite.first + 1:
            self._join_by_steps(leaves)
        for old, new in self._checked(rewrite.replaced.items()):
            old_op, new_op = rewrite.before.defining_op(old), rewrite.after.defining_op(new)
            if old_op and new_op and rewrite.roles.get(new_op.id) == "added":
                self._pair(old_op.id, new_op.id)
        for ops in self._checked(self._by_location(leaves)):
            for id in ops[1:]:
                self._guess(ops[0], id)
            olds, news = ([id for id in ops if rewrite.roles[id] in each] for each in (GONE, ("added",)))
            for ids, others in ((olds, news), (news, olds)) if olds and news else ():
                for id in ids:
                    if self._is_one_sided(id):
                        self._counterpart.setdefault(id, others[-1])
        for id in self._checked(rewrite.roles):
            for module, op in self._versions[id] if self._holder[id] == id else ():
                if (parent := module.parent_op(op)) and rewrite.roles.get(parent.id) in WHOLE:
                    self._unite(id, parent.id)
        uses = [
            (user, producer) for user in self._checked(rewrite.roles) for producer in self._producers(user)
        ]
        for user, producer in self._checked(uses):
            if producer not in leaves and (self._is_one_sided(user) or self._is_one_sided(producer)):
                self._guess(user, producer)
        for user, producer in self._checked(uses):
            if producer in leaves and self._group(producer) == [producer]:
                self._unite(user, producer, even_if_full=True)  # a chip takes no room of its own
            elif producer not in leaves and self._group(user) is not self._group(producer):
                self._tied.update((self._holder[user], self._holder[producer]))

    def _join_by_steps(self, leaves: set[int]) -> None:
        """Each new op goes with its origin, and then each old op with its heir, the last to go first."""
        rewrite, family = self._rewrite, self._family
        ops = [id for id in self._groups if id not in leaves]
        for id in self._checked(ops):
            old = self._holder.get(self._replacements.origin(id)) if rewrite.roles[id] == "added" else 0
            if old and old not in leaves:
                family[id] = family[old] = old
                self._pair(id, old)
        gone = [id for id in ops if rewrite.roles[id] in GONE]
        gone.sort(key=lambda id: (id in family, -rewrite.trace.erased_at(id)))
        for id in self._checked(gone):
            if new := self._holder.get(self._replacements.heir(id, rewrite.erased_later)):
                family.setdefault(id, family.setdefault(new, new))
                self._pair(id, new)

    def _pair(self, id: int, counterpart: int) -> None:
        if id in self._holder and counterpart in self._holder:
            self._counterpart.setdefault(self._holder[id], self._holder[counterpart])
            self._unite(id, counterpart)

    def _guess(self, one: int, other: int) -> None:
        ours, theirs = (
            {self._family[id] for id in self._group(each) if id in self._family} for each in (one, other)
        )
        if not (ours and theirs) or ours & theirs:
            self._unite(one, other)

    def _by_location(self, leaves: set[int]) -> list[list[int]]:
        """A new op inherits the location of the op that it replaces. Common locations say nothing."""
        found: dict[str, dict[int, None]] = {}
        for id, holder in self._holder.items():
            if id == holder and id not in leaves and (location := self._versions[id][0][1].location):
                found.setdefault(location, {})[id] = None
        return [list(ops) for ops in found.values() if len(ops) <= 2 * LARGEST_RULE]

    def _producers(self, id: int) -> list[int]:
        """The ops with a role that define this one's operands, on either side."""
        values = (module.find_value(value) for module, op in self._versions[id] for value in op.operands)
        return [value.owner for value in values if value and value.owner in self._holder]

    def _group(self, id: int) -> list[int]:
        return self._groups[self._holder[id]]

    def _is_one_sided(self, id: int) -> bool:
        roles = {self._rewrite.roles[each] for each in self._group(id)}
        return roles == {"added"} or roles <= {*GONE, "unused"}

    def _unite(self, one: int, other: int, *, even_if_full: bool = False) -> None:
        if one not in self._holder or other not in self._holder:
            return
        kept, joining = self._group(one), self._group(other)
        if kept is not joining and (even_if_full or len(kept) + len(joining) <= LARGEST_CHANGE):
            kept += joining
            self._groups.update(dict.fromkeys(joining, kept))

    def _batched(self, groups: Iterable[list[int]]) -> list[list[int]]:
        """In program order, or if few, oldest first. The matched op's change leads, and minor ones trail."""
        roles, root = self._rewrite.roles, self._rewrite.root
        causes = {self._holder[cause] for each in self._users.values() for cause in each.values()}
        found: list[list[int]] = []
        batches: dict[tuple[Role, int], list[int]] = {}
        position = self._positions().__getitem__ if len(roles) > MANY_OPS else float

        def rank(group: list[int]) -> tuple[bool, bool, float]:
            ops = [id for id in group if not is_minor(*self._versions[id][0])]
            placed = [id for id in ops if roles[id] != "added"] or ops or group
            return root not in group, not ops, min(map(position, placed))

        for group in sorted(self._checked(groups), key=rank):
            module, op = self._versions[group[0]][0]
            if len(group) > 1 or op.id in causes or not is_minor(module, op):
                found.append(group)
            elif len(batch := batches.get((roles[op.id], op.parent), [])) % BATCH:
                batch.append(op.id)
            else:
                found.append(group)
                batches[roles[op.id], op.parent] = group
        return found

    def _positions(self) -> dict[int, float]:
        """How far through the module each op is, from 0 to 1: before the step, or after it for a new op."""
        found: dict[int, float] = {}
        for module in self._checked((self._rewrite.after, self._rewrite.before)):
            entries = module.history.outline(module.step)
            starts = ((entry // KINDS, number) for number, entry in enumerate(entries) if entry % KINDS == OP)
            found.update((id, number / len(entries)) for id, number in starts if id in self._groups)
        return found
