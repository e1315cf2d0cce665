"""Reading the live IR into facts, sending only what changed since it was last read.

Ops are freed without notice and their addresses reused, so an address is only ever a dictionary key here
until a caller vouches that it is alive. Identity is the scanner's own ids.
"""

from collections.abc import Iterable
from functools import cache
from itertools import count

from irviz.engines.embedded import abi, capi, structure
from irviz.engines.embedded.stream import Stream
from irviz.engines.embedded.structure import Contents, op_name

_SMALL_BODY = 64


class SeenOp:
    __slots__ = ("address", "block", "blocks", "contents", "id", "name", "results", "sent", "subtree")

    def __init__(self, id: int, address: int, name: int, results: dict[int, int]) -> None:
        self.id = id
        self.address = address
        self.name = name
        self.results = results
        """Value ids by address."""
        self.block: SeenBlock | None = None
        self.blocks: list[list[SeenBlock]] = []
        self.subtree = b""
        """The fingerprint of the op with all it holds, at the last walk that asked."""
        self.contents: Contents | None = None
        self.sent: tuple[object, ...] = ()


class SeenBlock:
    __slots__ = ("address", "arguments", "id", "members", "order", "owner", "sent")

    def __init__(self, id: int, address: int) -> None:
        self.id = id
        self.address = address
        self.owner: SeenOp | None = None
        self.arguments: dict[int, int] = {}
        self.members: set[SeenOp] = set()
        self.order: list[SeenOp] | None = None
        """As last sent; None once an op has been placed or erased by itself."""
        self.sent: list[int] | None = None


class Scanner:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._ids = count(1)
        self.ops: dict[int, SeenOp] = {}
        self.blocks: dict[int, SeenBlock] = {}
        self._values: dict[int, int] = {0: 0}
        self.born: list[SeenOp | SeenBlock] = []
        """What was first seen since the last walk, oldest first."""
        self._strays: list[SeenOp | SeenBlock] = []
        # Work that reading one thing uncovers. All of it is alive: it was reached from a live op.
        self._to_scan: list[SeenBlock] = []
        self._to_read: dict[SeenOp, None] = {}
        self._to_place: dict[int, SeenOp] = {}
        self._skipped = 0
        self._walking = False
        self._thorough = True
        self._visited = 0

    def walk(self, top: int, skipped: int = 0, thorough: bool = True) -> int:
        """Send what changed within a live op, leaving out one new op. Returns about how many ops it holds.

        Unless it is thorough, it trusts an unchanged fingerprint for all that an op holds.
        """
        self._thorough = thorough
        self._walking, self._skipped, self._visited = bool(self.ops), skipped, 0
        op = self.op(top)
        self._stream.line(f'["walk",{op.id}]')
        self._stream.flush()  # this tells the builder that a conversion is over, which is much work for it
        self._visit(op)
        self.send()
        self._stream.line('["walked"]')
        self._walking, self._skipped, self._thorough = False, 0, True
        for stray in self._strays:
            if (stray.block if isinstance(stray, SeenOp) else stray.owner) is None:
                self.forget(stray)
        self._strays.clear()
        self.born.clear()
        return self._visited

    def op(self, address: int) -> SeenOp:
        """A live op's identity. One that is new here is read at the next `send`."""
        op = self.ops.get(address)
        if op is None or op.name != op_name(address):
            op = self._adopt(address)
            self._to_place[address] = op
        return op

    def value(self, address: int) -> int:
        """A live value's id."""
        if address not in self._values:
            if capi.is_result(address):
                owner = capi.result_owner(address)
                self._to_place[owner] = self._adopt(owner)
            else:
                self._read_arguments(self._block_in_place(capi.argument_owner(address)))
        return self._values[address]

    def known_value(self, address: int) -> int:
        return self._values.get(address, 0)

    def note(self, op: SeenOp, inserted: bool = False) -> None:
        """A live op has changed; if `inserted`, so have its place and perhaps all that it holds."""
        self._to_read[op] = None
        if inserted:
            self._to_place[op.address] = op
        if op.blocks:
            self._read_regions(op, deep=inserted)

    def send(self) -> None:
        """Read what was noted, and what that uncovers. Identities come first: operands may point ahead."""
        while self._to_scan or self._to_read or self._to_place:
            while self._to_scan:
                self._scan(self._to_scan.pop())
            reading, self._to_read = self._to_read, {}
            for op in reading:
                self._read(op)
            if not (self._to_scan or self._to_read):
                for address in list(self._to_place):
                    if address in self._to_place:
                        self._place(address)

    def forget(self, gone: SeenOp | SeenBlock) -> None:
        """Drop an op or a block, and all in it, without touching its memory."""
        pending = [gone]
        while pending:
            each = pending.pop()
            if isinstance(each, SeenOp):
                values = each.results
                if self.ops.get(each.address) is each:
                    del self.ops[each.address]
                self._move(each, None)
                self._to_read.pop(each, None)
                pending += [block for region in each.blocks for block in region if block.owner is each]
            else:
                values = each.arguments
                if self.blocks.get(each.address) is each:
                    del self.blocks[each.address]
                pending += each.members
            for address, id in values.items():
                if self._values.get(address) == id:
                    del self._values[address]

    def forget_since(self, mark: int) -> None:
        """After a rollback, drop what was first seen since `len(born)` was `mark`, but not its contents."""
        for each in self.born[mark:]:
            if isinstance(each, SeenOp):
                each.blocks = []
            else:
                each.members = set()
            self.forget(each)
        del self.born[mark:]

    def distrust_orders(self) -> None:
        for block in self.blocks.values():
            block.order = None

    def _adopt(self, address: int) -> SeenOp:
        if stale := self.ops.get(address):
            self._move(stale, None)
            self._strays.append(stale)
            self._to_read.pop(stale, None)
        id = next(self._ids)
        results = dict(zip(structure.results(address), self._ids, strict=False))
        op = self.ops[address] = SeenOp(id, address, op_name(address), results)
        self.born.append(op)
        self._define(results)
        self._to_read[op] = None
        self._read_regions(op, deep=True)
        return op

    def _define(self, values: dict[int, int]) -> None:
        self._values.update(values)
        if self._walking:
            # A user's contents can't tell this value from an older one at the same address.
            for value in values:
                use = capi.first_use(value)
                while use:
                    user = self.ops.get(owner := capi.use_owner(use))
                    if user and user.name == op_name(owner):
                        self._to_read[user] = None
                    use = capi.next_use(use)

    def _visit(self, op: SeenOp) -> SeenOp:
        """Note what changed in an op whose address holds one of its name. That may be another."""
        if op.blocks and self._is_as_last_walked(op):
            return op
        if (contents := structure.contents(op.address)) != op.contents:
            if self._is_another(op, contents):
                return self._adopt(op.address)
            self._to_read[op] = None
            self._read_regions(op, deep=True)
        elif op.blocks:
            self._read_regions(op, deep=True)
        return op

    def _is_as_last_walked(self, op: SeenOp) -> bool:
        """Worth asking of an op with one small block, such as the thousands of linalg.generic."""
        blocks = op.blocks[0]
        if self._thorough or len(op.blocks) != 1 or len(blocks) != 1 or len(blocks[0].members) > _SMALL_BODY:
            return False
        last, op.subtree = op.subtree, abi.fingerprint(op.address, True)
        if last != op.subtree or blocks[0].order is None:
            return False
        self._visited += len(blocks[0].members)
        return True

    def _is_another(self, op: SeenOp, now: Contents) -> bool:
        """Whether a different op of the same name now lives at this address."""
        location, _, _, _, types, _, _ = now
        if len(op.results) != len(types):
            return True
        if not (self._walking and op.contents) or op.blocks:
            return False
        return location != op.contents[0] and now[3:] != op.contents[3:]

    def _read_regions(self, op: SeenOp, deep: bool) -> None:
        if not (addresses := structure.regions(op.address)):
            return
        regions: list[list[SeenBlock]] = []
        for blocks in addresses:
            regions.append([])
            for address in blocks:
                block = self.blocks.get(address) or self._adopt_block(address)
                if deep and block.sent is not None:
                    self._to_scan.append(block)
                self._read_arguments(block)
                regions[-1].append(block)
        if regions != op.blocks:
            self._to_read[op] = None
            for block in (block for region in op.blocks for block in region if block.owner is op):
                block.owner = None
                self._strays.append(block)
            op.blocks = regions
        for region in regions:
            for block in region:
                block.owner = op

    def _adopt_block(self, address: int) -> SeenBlock:
        block = self.blocks[address] = SeenBlock(next(self._ids), address)
        self.born.append(block)
        self._to_scan.append(block)
        return block

    def _block_in_place(self, address: int) -> SeenBlock:
        if address not in self.blocks and (parent := capi.block_parent(address)):
            self.note(self.op(parent))
        return self.blocks.get(address) or self._adopt_block(address)

    def _read_arguments(self, block: SeenBlock) -> None:
        addresses = structure.arguments(block.address)
        if [(address, self._values.get(address)) for address in addresses] != list(block.arguments.items()):
            known = {a: id for a, id in block.arguments.items() if self._values.get(a) == id}
            block.arguments = {address: known.get(address) or next(self._ids) for address in addresses}
            self._define({address: id for address, id in block.arguments.items() if address not in known})
            for address in known.keys() - block.arguments.keys():
                del self._values[address]
        typed = self._typed(block.arguments.values(), map(structure.tagged_type, addresses))
        if typed != block.sent:
            block.sent = typed
            self._stream.line(f'["block",{block.id},{typed}]')

    def _scan(self, block: SeenBlock) -> None:
        order, ops, skipped = [], self.ops, self._skipped
        for address, name in structure.ops_in(block.address):
            op = ops.get(address)
            if op is not None and op.name == name:
                order.append(self._visit(op))
            elif op is not None or address != skipped:
                order.append(self._adopt(address))
        self._visited += len(order)
        if self._to_place:
            for op in order:
                self._to_place.pop(op.address, None)
        if order and structure.has_successors(order[-1].address):
            self._to_read[order[-1]] = None  # its contents can't tell a new block at an old address
        if order != block.order:
            for op in block.members.difference(order):
                self._move(op, None)
                self._strays.append(op)
            for op in order:
                if op.block is not block:
                    self._move(op, block)
            block.order = order
            self._stream.line(f'["order",{block.id},{[op.id for op in order]}]')

    def _place(self, address: int) -> None:
        """Send the position of an op, and of those after it up to one whose position is known."""
        run = [self._to_place.pop(address)]
        parent, address = structure.position(address)
        if not parent:
            return
        block = self._block_in_place(parent)
        while address and (address in self._to_place or self.op(address).block is not block):
            run.append(self._to_place.pop(address, self.ops[address]))
            address = structure.position(address)[1]
        for op in run:
            self._move(op, block)
        block.order = None
        following = self.ops[address].id if address else 0
        self._stream.line(f'["place",{block.id},{[op.id for op in run]},{following}]')

    @staticmethod
    def _move(op: SeenOp, block: SeenBlock | None) -> None:
        if op.block is not block:
            if op.block:
                op.block.members.discard(op)
                op.block.order = None
            if block:
                block.members.add(op)
            op.block = block

    def _typed(self, values: Iterable[int], types: Iterable[int]) -> list[int]:
        flat: list[int] = []
        for id, type in zip(values, types, strict=False):
            flat += id, self._stream.type(type)
        return flat

    def _read(self, op: SeenOp) -> None:
        stream, contents = self._stream, structure.contents(op.address)
        op.contents = location, targets, _, operands, types, properties, attributes = contents
        results = self._typed(op.results.values(), types)
        fields = (
            op.id,
            stream.op_name(op.name),
            *map(self.value, operands),
            *results,
            properties and stream.properties(properties),
            stream.discardables(op.address, op.name, attributes),
            [[block.id for block in region] for region in op.blocks] if op.blocks else "[]",
            [target and self._block_in_place(target).id for target in targets] if targets else "[]",
            stream.location(location),
        )
        if fields != op.sent:
            op.sent = fields
            stream.line(_op_event(len(operands), len(results)) % fields)


@cache
def _op_event(operands: int, result_fields: int) -> str:
    """A template, which fills three times faster than lists print."""
    return f'["op",%d,%d,[{",".join(["%d"] * operands)}],[{",".join(["%d"] * result_fields)}],%d,%d,%s,%s,%d]'
