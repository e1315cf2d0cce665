// Every fact about MLIR that its headers don't promise. selftest.h checks each before it is used.
#pragma once

#include "mlir/IR/Action.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"
#include "writer.h"
#include "llvm/Config/llvm-config.h"

#include <cstring>

namespace irviz {

using tracing::Action;
using Run = function_ref<void()>;
using OnFailure = function_ref<void(const Pattern &)>;
using ListenerField = RewriterBase::Listener *;

/// An action exposes little, but the lambda behind it captures what is needed, each by reference.
struct Layout {
  int version;
  /// Positions among the captures of the lambda in `PatternApplicator::matchAndRewrite`.
  int rewriter, applicator, pattern, matched, onFailure;
  /// The position of `this` in the greedy driver's iteration.
  int driver;
  /// Bytes from the greedy driver to its `config.listener`. In-place folds reach no other listener.
  int driverListener;
  /// The position of the config in the conversion action. Where there is no such action, a reference
  /// to the config follows the conversion's `PatternApplicator`.
  std::optional<int> conversionConfig;
};

inline constexpr Layout layouts[] = {
    {19, 0, 5, 6, 8, 9, 1, 0x90, std::nullopt},
    {22, 0, 5, 6, 8, 9, 1, 0x90, 3},
};

inline constexpr StringLiteral iterationTag = "GreedyPatternRewriteIteration";
inline constexpr StringLiteral conversionTag = "apply-conversion";

/// A `function_ref` is a callback, then a pointer to the lambda.
template <typename Captured>
Captured *capture(Run run, int position) {
  Captured **captures[2];
  static_assert(sizeof(captures) == sizeof(run));
  std::memcpy(captures, &run, sizeof(run));
  return captures[1][position];
}

/// Tells classes apart that have no header, with or without RTTI.
inline const void *vtableOf(const void *object) {
  const void *vtable;
  std::memcpy(&vtable, object, sizeof(vtable));
  return vtable;
}

/// The layout of this MLIR, and which parts of it passed their self-tests.
struct Internals {
  const Layout *layout = nullptr;
  bool hasAttempts = false, hasConversions = false;
  const void *greedyDrivers[2] = {}, *conversionRewriter = nullptr;

  PatternRewriter *rewriter(Run attempt) const { return capture<PatternRewriter>(attempt, layout->rewriter); }
  bool *matched(Run attempt) const { return capture<bool>(attempt, layout->matched); }
  const Pattern **pattern(Run attempt) const { return capture<const Pattern *>(attempt, layout->pattern); }
  OnFailure *onFailure(Run attempt) const { return capture<OnFailure>(attempt, layout->onFailure); }
  void *driver(Run iteration) const { return capture<void>(iteration, layout->driver); }

  ListenerField *driverListener(void *driver) const {
    return reinterpret_cast<ListenerField *>(static_cast<char *>(driver) + layout->driverListener);
  }

  /// From the conversion action, or from one of its attempts in a version that has none.
  ConversionConfig *conversionConfig(Run run) const {
    if (layout->conversionConfig)
      return capture<ConversionConfig>(run, *layout->conversionConfig);
    return *reinterpret_cast<ConversionConfig **>(capture<PatternApplicator>(run, layout->applicator) + 1);
  }

  /// A greedy driver is its rewriter's listener.
  bool isGreedy(const PatternRewriter &rewriter) const {
    return rewriter.getListener() && llvm::is_contained(greedyDrivers, vtableOf(rewriter.getListener()));
  }

  bool isConverting(const PatternRewriter &rewriter) const {
    return vtableOf(&rewriter) == conversionRewriter;
  }

  /// Fail an attempt without running it. A conversion that isn't told of the failure bans the pattern.
  void veto(Run attempt) const {
    if (OnFailure callback = *onFailure(attempt))
      callback(**pattern(attempt));
  }

  SmallVector<std::string> missing() const {
    std::string why = layout ? ", because the recorder failed a self-test on MLIR " LLVM_VERSION_STRING
                             : ", because the recorder doesn't know the layout of MLIR " LLVM_VERSION_STRING;
    if (!hasAttempts)
      return {
          "Only the greedy driver's patterns in small functions are steps; folds and dead ops are unnamed, "
          "a dialect conversion is a single step, and reasons and vetoes are missing" +
          why};
    if (!hasConversions)
      return {"A dialect conversion is a single step" + why};
    return {};
  }
};

inline const Pass *passOf(const Action &action) {
  bool isPass = action.getTag() == PassExecutionAction::tag;
  return isPass ? &static_cast<const PassExecutionAction &>(action).getPass() : nullptr;
}

/// The op that an action works on, or in; null if it names none.
inline Operation *subjectOf(const Action &action) {
  if (action.getContextIRUnits().empty())
    return nullptr;
  IRUnit unit = action.getContextIRUnits().front();
  if (auto *region = dyn_cast_if_present<Region *>(unit))
    return region->getParentOp();
  return dyn_cast_if_present<Operation *>(unit);
}

} // namespace irviz
