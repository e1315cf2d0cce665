"""Reading the live IR into facts, sending only what changed since it was last read.

Ops are freed without notice and their addresses reused, so an address is only ever a dictionary key here
until a caller vouches that it is alive. Identity is the scanner's own ids.
"""

from itertools import count

from irviz.engines.embedded import abi, capi
from irviz.engines.embedded.stream import Stream

_SMALL_BODY = 64


class SeenOp:
    __slots__ = (
        "address",
        "block",
        "blocks",
        "content",
        "fingerprint",
        "id",
        "location",
        "name",
        "results",
        "sent",
        "subtree",
    )

    def __init__(self, id: int, address: int, name: int, results: dict[int, int]) -> None:
        self.id = id
        self.address = address
        self.name = name
        self.results = results
        """Value ids by address."""
        self.block: SeenBlock | None = None
        self.blocks: list[list[SeenBlock]] = []
        self.fingerprint = b""
        self.subtree = b""
        """The fingerprint of the op with all it holds, at the last walk that asked."""
        self.location = 0
        self.content: object = None
        self.sent = ""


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
        self.sent = ""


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
        self._visit(top)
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
        if op is None or op.name != capi.op_name(address):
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

    def note_inserted(self, address: int) -> None:
        known = self.ops.get(address)
        op = self._to_place[address] = self.op(address)
        if op is known:
            self._to_read[op] = None
            self._read_regions(op, deep=True)

    def note_modified(self, address: int) -> None:
        op = self.op(address)
        self._to_read[op] = None
        self._read_regions(op, deep=False)

    def send(self) -> None:
        """Read what was noted, and what that uncovers. Identities come first: operands may point ahead."""
        while self._to_scan or self._to_read or self._to_place:
            while self._to_scan:
                self._scan(self._to_scan.pop())
            reading, self._to_read = self._to_read, {}
            for op in reading:
                self._read(op)
            if not (self._to_scan or self._to_read):
                while self._to_place:
                    self._place(next(reversed(self._to_place)))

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
        results = {capi.result(address, i): next(self._ids) for i in range(capi.result_count(address))}
        op = self.ops[address] = SeenOp(id, address, capi.op_name(address), results)
        self.born.append(op)
        self._define(results)
        self._to_read[op] = None
        self._read_regions(op, deep=True)
        return op

    def _define(self, values: dict[int, int]) -> None:
        self._values.update(values)
        if self._walking:
            # A user's fingerprint can't tell this value from an older one at the same address.
            for value in values:
                use = capi.first_use(value)
                while use:
                    user = self.ops.get(owner := capi.use_owner(use))
                    if user and user.name == capi.op_name(owner):
                        self._to_read[user] = None
                    use = capi.next_use(use)

    def _visit(self, address: int) -> SeenOp:
        op = self.ops.get(address)
        if op is None or op.name != capi.op_name(address):
            return self._adopt(address)
        if op.blocks and self._is_as_last_walked(op):
            return op
        if op.fingerprint != abi.fingerprint(address, False):
            if self._is_another(op):
                return self._adopt(address)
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

    def _is_another(self, op: SeenOp) -> bool:
        """Whether a different op of the same name now lives at this address."""
        if len(op.results) != capi.result_count(op.address):
            return True
        if not self._walking or not op.sent or op.location == capi.op_location(op.address):
            return False
        return not op.blocks and op.content != self._content(op)

    def _read_regions(self, op: SeenOp, deep: bool) -> None:
        if not (count := capi.region_count(op.address)):
            return
        regions: list[list[SeenBlock]] = []
        for index in range(count):
            regions.append([])
            address = capi.first_block(capi.region(op.address, index))
            while address:
                block = self.blocks.get(address) or self._adopt_block(address)
                if deep and block.sent:
                    self._to_scan.append(block)
                self._read_arguments(block)
                regions[-1].append(block)
                address = capi.block_next(address)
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
            self.note_modified(parent)
        return self.blocks.get(address) or self._adopt_block(address)

    def _read_arguments(self, block: SeenBlock) -> None:
        addresses = [capi.argument(block.address, i) for i in range(capi.argument_count(block.address))]
        if [(address, self._values.get(address)) for address in addresses] != list(block.arguments.items()):
            known = {a: id for a, id in block.arguments.items() if self._values.get(a) == id}
            block.arguments = {address: known.get(address) or next(self._ids) for address in addresses}
            self._define({address: id for address, id in block.arguments.items() if address not in known})
            for address in known.keys() - block.arguments.keys():
                del self._values[address]
        event = f'["block",{block.id},{self._typed(block.arguments)}]'
        if event != block.sent:
            block.sent = event
            self._stream.line(event)

    def _scan(self, block: SeenBlock) -> None:
        order = []
        address = capi.first_op(block.address)
        while address:
            if address != self._skipped or address in self.ops:
                order.append(self._visit(address))
            address = capi.op_next(address)
        self._visited += len(order)
        if self._to_place:
            for op in order:
                self._to_place.pop(op.address, None)
        if order and capi.successor_count(order[-1].address):
            self._to_read[order[-1]] = None  # a fingerprint can't tell a new block at an old address
        if order != block.order:
            for op in block.members.difference(order):
                self._move(op, None)
                self._strays.append(op)
            for op in order:
                self._move(op, block)
            block.order = order
            self._stream.line(f'["order",{block.id},{[op.id for op in order]}]')

    def _place(self, address: int) -> None:
        """Send the position of an op, and of those after it up to one whose position is known."""
        run = [self._to_place.pop(address)]
        if not (parent := capi.op_block(address)):
            return
        block = self._block_in_place(parent)
        while (address := capi.op_next(address)) and (
            self.op(address).block is not block or address in self._to_place
        ):
            run.append(self._to_place.pop(address, self.ops[address]))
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

    def _content(self, op: SeenOp) -> tuple[list[int], list[int], int, int]:
        address, stream = op.address, self._stream
        attributes = capi.discardable_count(address)
        return (
            [capi.operand(address, i) for i in range(capi.operand_count(address))],
            self._typed(op.results),
            stream.properties(abi.properties(address)),
            attributes
            and stream.dictionary([capi.discardable(address, i) for i in range(attributes)], op.name),
        )

    def _typed(self, values: dict[int, int]) -> list[int]:
        flat: list[int] = []
        for address, id in values.items():
            flat += id, self._stream.type(capi.value_type(address))
        return flat

    def _read(self, op: SeenOp) -> None:
        address, stream = op.address, self._stream
        op.content = operands, results, properties, attributes = self._content(op)
        op.location = capi.op_location(address)
        op.fingerprint = abi.fingerprint(address, False)
        targets = [capi.successor(address, i) for i in range(capi.successor_count(address))]
        successors = [target and self._block_in_place(target).id for target in targets]
        event = (
            f'["op",{op.id},{stream.name(op.name)},{list(map(self.value, operands))},{results},{properties},'
            f"{attributes},{[[block.id for block in region] for region in op.blocks]},"
            f"{successors},{stream.location(op.location)}]"
        )
        if event != op.sent:
            op.sent = event
            stream.line(event)
