"""Putting ops, blocks and regions together as the reader meets them."""

import sys
from itertools import chain

from irviz.ir import traits
from irviz.text.canonical_types import CanonicalTypes
from irviz.text.reading.partial_ops import OpenOp, PartialBlock, PartialModule, PartialOp
from irviz.text.reading.problems import LineCounter, Problems, quoted
from irviz.text.reading.scopes import Binding, Region, Scopes, find_bindings
from irviz.text.reading.templates import Template, defined_symbol
from irviz.text.regex import regex
from irviz.text.syntax import OLD_STANDARD, SUFFIX, TRIVIA, find_names, split_words

_NOT_READ = Template(shareable=False)
_LABEL_WITH_ARGUMENTS = regex(rf"{TRIVIA}\^{SUFFIX}\s*+\(\s*+%")


class NeedsImplicitRoot(Exception):
    """The text is not exactly one module. The one around it takes the first id, so reading starts again."""


class ModuleBuilder:
    def __init__(
        self, text: str, first_line: int, canonical: CanonicalTypes, problems: Problems, implicit_root: bool
    ) -> None:
        self._text = text
        self._lines = LineCounter(text, first_line)
        self._canonical = canonical
        self._problems = problems
        self._scopes = Scopes(text, problems)
        self.module = PartialModule()
        self._implicit_root = implicit_root
        self._outer: list[Region] = []

        root = PartialOp(0, traits.MODULE, _NOT_READ)
        self.region = Region(OpenOp(0, op=root), offset=0, default_dialect="builtin", function_dialect="")
        """The innermost open region. The outermost has no block unless the root is implicit."""
        if implicit_root:
            root.id = self.module.new_id()
            root.regions = ((self._add_block().id,),)
            self.module.ops.append(root)

    @property
    def depth(self) -> int:
        return len(self._outer)

    def depth_of_open(self, name: str) -> int | None:
        """The depth of the op of this name whose region is open, looking no further than this function."""
        for depth, region in zip(
            range(self.depth - 1, -1, -1), chain([self.region], reversed(self._outer)), strict=False
        ):
            if not region.function_dialect:
                break
            if region.owner.op.name == name:
                return depth
        return None

    def finish(self) -> PartialModule:
        if not self.module.ops:
            raise NeedsImplicitRoot
        self._scopes.leave(self.region, None)
        return self.module

    def begin_op(self, name: str, offset: int, results: list[str]) -> PartialOp:
        region, module = self.region, self.module
        if not region.blocks:
            if self._outer:
                self._add_block()
            elif module.ops or name != traits.MODULE:
                raise NeedsImplicitRoot
        self._problems.check_op_count(len(module.ops), offset)
        id = len(module.names)
        module.names.append("")
        module.names += results
        parent = region.blocks[-1].id if region.blocks else 0
        line, column = self._lines.locate(offset)
        values = range(id + 1, len(module.names))
        op = PartialOp(id, sys.intern(name), _NOT_READ, parent, offset, line, column, values)
        module.ops.append(op)
        if parent:
            module.links[region.last] = id
            region.last = id
        return op

    def end_op(self, op: PartialOp, template: Template, names: list[str]) -> None:
        """`names` are all the `%names` in the op's text after its own name."""
        region, module = self.region, self.module
        op.template = template
        if template.complaint:
            self._problems.add(op.offset, template.complaint)
        if len(template.operands) < len(names):
            names = [names[slot] for slot in template.operands]
        if names:
            self._scopes.use(region, op, names)
        if template.successors:
            region.branches.append(op)
        for value in op.results:
            self._scopes.define(region, module.names[value], value, op.offset)
        if template.result_types and not op.results:
            # Generic form need not name results that nothing uses.
            values = [module.new_id(f"%_{len(module.names)}") for _ in template.result_types]
            op.results = range(values[0], values[-1] + 1)

    def begin_block(self, label: str, offset: int) -> None:
        region = self.region
        entry_is_empty = len(region.blocks) == 1 and region.last == region.blocks[0].id and not region.labels
        block = region.blocks[0] if entry_is_empty else self._add_block()
        block.label = label
        if label in region.labels:
            self._problems.add(offset, f"the block {quoted(label)} is defined twice")
        region.labels[label] = block.id

    def add_argument(self, name: str, type: str | None, offset: int) -> int:
        value = self.module.new_value(name, type)
        self.region.blocks[-1].arguments.append(value)
        self._scopes.define(self.region, name, value, offset)
        return value

    def open_region(self, owner: OpenOp, position: int, previous: Region | None) -> None:
        """Start the region whose `{` is just before `position`. `previous` is the op's region before it."""
        self._problems.check_depth(self.depth + self._implicit_root, position - 1)
        header = owner.pieces[-1] if previous else owner.pieces[0][owner.head_length :]
        is_symbol = False
        if previous:
            region = previous.following(position - 1)
        else:
            words = split_words(header) if "@" in header and not (owner.generic or owner.op.results) else []
            is_symbol = defined_symbol(words, has_regions=True, in_function=False) is not None
            function = self._function_dialect(owner, is_symbol, any(word[0] == "(" for word in words))
            region = Region(owner, position - 1, owner.op.name.partition(".")[0], function)
        self._outer.append(self.region)
        self.region = region
        if not owner.generic:
            self._add_block()
            values = find_names(header, "%")
            if not _LABEL_WITH_ARGUMENTS.match(self._text, position):
                self._bind(find_bindings(header, values, self._scopes.visible, is_symbol, self._canonical))
            region.slots += len(values)

    def close_region(self) -> Region:
        region = self.region
        if region.possible_arguments:
            self._settle_arguments(region)
        self.region = self._outer.pop()
        self._scopes.leave(region, self.region)
        region.owner.regions.append(tuple(block.id for block in region.blocks))
        return region

    def _add_block(self) -> PartialBlock:
        block = PartialBlock(self.module.new_id(), self.region.owner.op.id)
        self.module.blocks.append(block)
        self.region.blocks.append(block)
        self.region.last = block.id
        return block

    def _function_dialect(self, owner: OpenOp, is_symbol: bool, has_signature: bool) -> str:
        name = owner.op.name
        if name == traits.MODULE or (is_symbol and not has_signature):
            return ""
        if name == "builtin.func" or (name == "func.func" and owner.bare):
            return OLD_STANDARD
        is_function = is_symbol or name.endswith(".func")
        return name.partition(".")[0] if is_function else self.region.function_dialect

    def _bind(self, bindings: list[Binding]) -> None:
        region, visible = self.region, self._scopes.visible
        if bindings:
            bindings = region.shared = [each._replace(slot=each.slot + region.slots) for each in bindings]
        else:
            # As in `while(%a = %b) cond {…} do {…}`, a region may have the arguments of the one before.
            bindings, region.shared = (
                [each._replace(certain=False, shared=True) for each in region.shared],
                [],
            )
        first_values = [visible.get(each.first_value.removesuffix("#0"), 0) for each in bindings]
        for binding, first_value in zip(bindings, first_values, strict=True):
            if binding.certain:
                value = self.add_argument(binding.name, binding.type, region.owner.op.offset)
                region.bound.append(binding.slot)
            else:
                value = self.module.new_value(binding.name, binding.type)
                region.possible_arguments.append((binding, value))
            if first_value:
                self.module.first_values.setdefault(region.owner.op.id, []).append((value, first_value))

    def _settle_arguments(self, region: Region) -> None:
        """A name in doubt is an argument if the region uses it or its list, or if a loop starts with it."""
        if region.owner.op.name in traits.CONDITIONAL:
            return
        any_used = any(binding.name in region.awaited for binding, _ in region.possible_arguments)
        lists = {each.list_at for each in region.shared if each.certain or each.name in region.awaited} - {-1}
        for binding, value in region.possible_arguments:
            is_new = binding.name in region.awaited or binding.leading or binding.list_at in lists
            is_argument = any_used if binding.shared else is_new
            if is_argument and binding.name not in region.shadowed:
                self._scopes.define(region, binding.name, value, region.offset)
                region.blocks[0].arguments.append(value)
                region.bound.append(binding.slot)
        region.blocks[0].arguments.sort()
