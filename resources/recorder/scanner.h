// Reading the live IR into facts, sending only what changed since it was last read.
//
// Ops are freed without notice and their addresses reused, so a remembered pointer is only a key here
// until a caller vouches that it is alive. Identity is the scanner's own ids.
#pragma once

#include "stream.h"

#include <deque>
#include <vector>

namespace irviz {

/// An op or a block, as the stream last described it.
struct Seen {
  Id id;
  Operation *op = nullptr;
  Block *block = nullptr;
  Seen *parent = nullptr;
  /// An op's blocks or a block's ops. Only those whose `parent` is still this one count.
  std::vector<Seen *> children;
  /// A hash of the last fact sent.
  std::optional<size_t> sent;
  unsigned lastWalk = 0;

  // Of an op. The ids of its results follow its own.
  const void *name = nullptr, *location = nullptr;
  unsigned results = 0;
  size_t content = 0;
  Id properties = 0;
  bool needsPlace = false;

  // Of a block.
  SmallVector<std::pair<BlockArgument, Id>, 0> arguments;
  /// Equal to the scanner's `orders` while `children` is exactly the order that the reader has.
  unsigned order = 0;
};

class Scanner {
public:
  explicit Scanner(Stream &stream) : stream(stream) {}

  /// Send what changed within a live op, leaving out the new op `skipped`. Returns how many ops it holds.
  size_t walk(Operation *top, bool evenIfUnchanged, Operation *skipped) {
    walking = ++walks, visited = 0, this->skipped = skipped;
    size_t start = stream.position();
    Seen &seen = identify(top);
    stream.emit("walk", seen.id);
    size_t firstFact = stream.position();
    read(seen, /*deep=*/true);
    send();
    if (evenIfUnchanged || stream.position() != firstFact)
      stream.emit("walked");
    else
      stream.rewind(start);
    walking = 0, this->skipped = nullptr;
    for (Seen *stray : std::exchange(strays, {}))
      if (!stray->parent)
        forget(*stray);
    born.clear();
    return visited;
  }

  Seen *find(const void *opOrBlock) const { return known.lookup(opOrBlock); }
  bool isCurrent(const Seen &seen) const { return find(key(seen)) == &seen; }

  /// A live op's identity. One that is new here is read at the next `send`.
  Seen &identify(Operation *op) {
    Seen *seen = find(op);
    if (!seen || isAnother(*seen, op)) {
      seen = &adopt(op, op->getNumResults());
      seen->op = op;
      seen->name = op->getName().getAsOpaquePointer();
      seen->results = op->getNumResults();
      unread.push_back(seen);
      askToPlace(*seen);
    }
    if (walking)
      seen->lastWalk = walking;
    return *seen;
  }

  Id identify(Value value) {
    if (!value)
      return 0;
    if (auto result = dyn_cast<OpResult>(value))
      return identify(result.getOwner()).id + 1 + result.getResultNumber();
    Seen &block = identify(value.getParentBlock());
    if (!knownId(value))
      readArguments(block);
    return knownId(value);
  }

  /// A live value's id, or 0 if it has none yet.
  Id knownId(Value value) const {
    if (auto result = dyn_cast_if_present<OpResult>(value)) {
      Seen *owner = find(result.getOwner());
      return owner ? owner->id + 1 + result.getResultNumber() : 0;
    }
    Seen *block = value ? find(value.getParentBlock()) : nullptr;
    unsigned index = block ? cast<BlockArgument>(value).getArgNumber() : 0;
    bool isKnown = block && index < block->arguments.size() && block->arguments[index].first == value;
    return isKnown ? block->arguments[index].second : 0;
  }

  /// Read an op that was inserted or moved, with all that it holds, or one that was modified.
  void note(Operation *op, bool inserted) {
    Seen &seen = identify(op);
    if (inserted)
      askToPlace(seen);
    read(seen, /*deep=*/inserted);
  }

  /// Read and place what has been met for the first time, and what that uncovers.
  void send() {
    while (!unread.empty() || !unplaced.empty()) {
      if (unread.empty())
        place(*unplaced.pop_back_val());
      else if (Seen *seen = unread.pop_back_val(); !seen->sent && isCurrent(*seen))
        read(*seen, /*deep=*/true);
    }
  }

  /// A faulty pattern may erase an op that is still used. Such uses are not followed afterwards.
  void noteDanglingUses(Operation *erased) {
    for (OpOperand &use : erased->getUses())
      dangling[{&use, use.get().getImpl()}] = knownId(use.get());
  }

  /// Drop an op or a block, and all in it, without touching its memory.
  void forget(Seen &seen) {
    if (isCurrent(seen))
      known.erase(key(seen));
    move(seen, nullptr);
    for (Seen *child : std::exchange(seen.children, {}))
      if (child->parent == &seen)
        forget(*child);
  }

  size_t mark() const { return born.size(); }

  /// After a rollback, drop what was first seen since the mark. Older things in it have moved back.
  void forgetSince(size_t mark) {
    while (born.size() > mark) {
      born.back()->children.clear();
      forget(*born.pop_back_val());
    }
  }

  void distrustOrders() { ++orders; }

private:
  static const void *key(const Seen &seen) { return seen.op ? static_cast<void *>(seen.op) : seen.block; }

  static size_t contentOf(Operation *op) {
    llvm::hash_code hash = llvm::hash_combine(op->hashProperties(), op->getRawDictionaryAttrs());
    for (Value operand : op->getOperands())
      hash = llvm::hash_combine(hash, operand);
    for (Type type : op->getResultTypes())
      hash = llvm::hash_combine(hash, type);
    return hash;
  }

  /// Whether a different op now lives at a known address.
  bool isAnother(const Seen &seen, Operation *op) const {
    if (seen.name != op->getName().getAsOpaquePointer() || seen.results != op->getNumResults())
      return true;
    return walking && seen.lastWalk != walking && seen.sent && !op->getNumRegions() &&
           seen.location != op->getLoc().getAsOpaquePointer() && seen.content != contentOf(op);
  }

  Seen &adopt(const void *address, unsigned results) {
    if (Seen *stale = find(address))
      strand(*stale);
    Seen &seen = everything.emplace_back();
    seen.id = nextId;
    nextId += 1 + results;
    born.push_back(known[address] = &seen);
    return seen;
  }

  Seen &adopt(Block *block) {
    Seen &seen = adopt(block, 0);
    seen.block = block;
    return seen;
  }

  Seen &identify(Block *block) {
    if (!find(block) && block->getParentOp())
      note(block->getParentOp(), /*inserted=*/false);
    if (!find(block)) { // a conversion keeps the blocks that it has replaced, unlinked
      readArguments(adopt(block));
      scan(*find(block));
    }
    return *find(block);
  }

  void askToPlace(Seen &op) {
    op.needsPlace = true;
    unplaced.push_back(&op);
  }

  static void move(Seen &seen, Seen *parent) {
    if (seen.parent && seen.parent != parent)
      seen.parent->order = 0;
    seen.parent = parent;
  }

  /// It has left its parent. Unless it turns up elsewhere by the end of the next walk, it is gone.
  void strand(Seen &seen) {
    move(seen, nullptr);
    strays.push_back(&seen);
  }

  void setChildren(Seen &parent, ArrayRef<Seen *> children) {
    for (Seen *old : parent.children)
      if (old->parent == &parent)
        strand(*old);
    for (Seen *child : children)
      move(*child, &parent);
    parent.children = children.vec();
  }

  void read(Seen &seen, bool deep) {
    Operation *op = seen.op;
    SmallVector<Seen *> blocks, toScan;
    SmallVector<Ids, 1> regions;
    for (Region &region : op->getRegions()) {
      regions.emplace_back();
      for (Block &block : region) {
        bool isNew = !find(&block);
        blocks.push_back(isNew ? &adopt(&block) : find(&block));
        if (isNew || deep)
          toScan.push_back(blocks.back());
        readArguments(*blocks.back());
        regions.back().push_back(blocks.back()->id);
      }
    }
    if (!llvm::equal(blocks, seen.children) ||
        llvm::any_of(blocks, [&](Seen *b) { return b->parent != &seen; }))
      setChildren(seen, blocks);
    describe(seen, regions);
    for (Seen *block : toScan)
      scan(*block);
  }

  void describe(Seen &seen, const SmallVectorImpl<Ids> &regions) {
    Operation *op = seen.op;
    Ids operands, results, successors;
    for (OpOperand &use : op->getOpOperands()) {
      Id erased = dangling.lookup({&use, use.get().getImpl()});
      operands.push_back(erased ? erased : identify(use.get()));
    }
    for (OpResult result : op->getResults())
      results.append({seen.id + 1 + result.getResultNumber(), stream.spelling(result.getType())});
    for (Block *successor : op->getSuccessors())
      successors.push_back(successor ? identify(successor).id : 0);
    // Turning properties into an attribute costs more than all the rest.
    if (size_t content = contentOf(op); std::exchange(seen.content, content) != content)
      seen.properties = stream.dictionary(op->getPropertiesAsAttribute());
    seen.location = op->getLoc().getAsOpaquePointer();
    size_t hash = llvm::hash_combine(seen.content, seen.location, ArrayRef(operands), ArrayRef(successors));
    for (const Ids &region : regions)
      hash = llvm::hash_combine(hash, ArrayRef(region));
    if (std::exchange(seen.sent, hash) == hash)
      return;
    Id name = stream.name(op->getName().getIdentifier());
    Id attributes = stream.dictionary(op->getRawDictionaryAttrs(), op->getName().getStringRef());
    Id location = stream.spelling<Attribute>(LocationAttr(op->getLoc()));
    stream.emit("op", seen.id, name, operands, results, seen.properties, attributes, regions, successors,
                location);
  }

  void readArguments(Seen &seen) {
    auto earlier = std::exchange(seen.arguments, {});
    Ids typed;
    for (BlockArgument argument : seen.block->getArguments()) {
      auto *same = earlier.begin() + std::min<size_t>(argument.getArgNumber(), earlier.size());
      if (same == earlier.end() || same->first != argument)
        same = llvm::find_if(earlier, [&](auto &each) { return each.first == argument; });
      seen.arguments.emplace_back(argument, same != earlier.end() ? same->second : nextId++);
      typed.append({seen.arguments.back().second, stream.spelling(argument.getType())});
    }
    if (size_t hash = hash_value(ArrayRef(typed)); std::exchange(seen.sent, hash) != hash)
      stream.emit("block", seen.id, typed);
  }

  void scan(Seen &block) {
    SmallVector<Seen *> ops;
    for (Operation &op : *block.block)
      if (&op != skipped)
        ops.push_back(&identify(&op));
    visited += ops.size();
    for (Seen *op : ops) {
      read(*op, /*deep=*/true);
      op->needsPlace = false;
    }
    if (block.order == orders && llvm::equal(ops, block.children))
      return;
    setChildren(block, ops);
    block.order = orders;
    stream.emit("order", block.id, idsOf(ops));
  }

  /// Send the position of an op, and of those after it up to one whose position is known.
  void place(Seen &first) {
    if (!first.needsPlace || !isCurrent(first) || !first.op->getBlock())
      return;
    Seen &block = identify(first.op->getBlock());
    if (!first.needsPlace) // its block was new, and has been sent whole
      return;
    SmallVector<Seen *> run;
    Operation *next = first.op;
    for (; next && (identify(next).needsPlace || find(next)->parent != &block); next = next->getNextNode())
      run.push_back(find(next));
    for (Seen *op : run) {
      op->needsPlace = false;
      move(*op, &block);
      block.children.push_back(op);
    }
    block.order = 0;
    stream.emit("place", block.id, idsOf(run), next ? find(next)->id : 0);
  }

  static Ids idsOf(ArrayRef<Seen *> all) {
    return Ids(llvm::map_range(all, [](Seen *seen) { return seen->id; }));
  }

  Stream &stream;
  std::deque<Seen> everything;
  DenseMap<const void *, Seen *> known;
  DenseMap<std::pair<OpOperand *, void *>, Id> dangling;
  /// Work that reading one thing uncovers. It is alive, unless it has been forgotten since.
  SmallVector<Seen *> unread, unplaced;
  SmallVector<Seen *> born, strays;
  Id nextId = 1;
  unsigned walks = 0, walking = 0, orders = 1;
  size_t visited = 0;
  Operation *skipped = nullptr;
};

} // namespace irviz
