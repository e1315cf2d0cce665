// Hearing what a rewriter says, in front of whoever listened before.
#pragma once

#include "mlir/IR/PatternMatch.h"
#include "writer.h"

#include <map>

namespace irviz {

/// Each op and block is alive for the length of the call.
template <typename Hearer>
class Listeners {
public:
  explicit Listeners(Hearer &hearer) : hearer(hearer) {}

  bool includes(const OpBuilder::Listener *listener) const { return ours.contains(listener); }

  /// A listener that tells the hearer, and then `next`, which may be null.
  RewriterBase::Listener *before(OpBuilder::Listener *next) {
    if (includes(next))
      return static_cast<Tap *>(next);
    next = next ? next : &nobody;
    // Drivers keep a listener for as long as they like, so none is freed before the recording ends.
    Tap &tap = taps.try_emplace({next, isa<RewriterBase::Listener>(next)}, hearer, next).first->second;
    ours.insert(&tap);
    return &tap;
  }

private:
  struct Tap : RewriterBase::ForwardingListener {
    Tap(Hearer &hearer, OpBuilder::Listener *next) : ForwardingListener(next), hearer(hearer) {}

    void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint previous) override {
      hearer.inserted(op, previous.getBlock());
      ForwardingListener::notifyOperationInserted(op, previous);
    }
    void notifyOperationModified(Operation *op) override {
      hearer.modified(op);
      ForwardingListener::notifyOperationModified(op);
    }
    void notifyOperationReplaced(Operation *op, Operation *replacement) override {
      hearer.replaced(op, replacement->getResults());
      ForwardingListener::notifyOperationReplaced(op, replacement);
    }
    void notifyOperationReplaced(Operation *op, ValueRange replacement) override {
      hearer.replaced(op, replacement);
      ForwardingListener::notifyOperationReplaced(op, replacement);
    }
    void notifyOperationErased(Operation *op) override {
      hearer.erased(op);
      ForwardingListener::notifyOperationErased(op);
    }
    void notifyBlockInserted(Block *block, Region *previous, Region::iterator position) override {
      hearer.blockInserted(block);
      ForwardingListener::notifyBlockInserted(block, previous, position);
    }
    void notifyBlockErased(Block *block) override {
      hearer.blockErased(block);
      ForwardingListener::notifyBlockErased(block);
    }
    void notifyMatchFailure(Location location, function_ref<void(Diagnostic &)> explain) override {
      Diagnostic reason(location, DiagnosticSeverity::Remark);
      explain(reason);
      hearer.failedToMatch(reason.str());
      ForwardingListener::notifyMatchFailure(location, explain);
    }

    Hearer &hearer;
  };

  Hearer &hearer;
  RewriterBase::Listener nobody;
  std::map<std::pair<OpBuilder::Listener *, bool>, Tap> taps;
  llvm::DenseSet<const OpBuilder::Listener *> ours;
};

} // namespace irviz
