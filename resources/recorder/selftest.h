// Checking internals.h, by running MLIR's drivers on objects whose addresses are known.
#pragma once

#include "internals.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace irviz {

class SelfTest {
public:
  explicit SelfTest(const Layout &layout) {
    found.layout = &layout;
    context.allowUnregisteredDialects();
    RewritePatternSet set(&context);
    auto eraser = std::make_unique<Eraser>(&context);
    pattern = eraser.get();
    set.add(std::move(eraser));
    patterns = std::move(set);
  }

  Internals run() {
    found.hasAttempts = testAttempt() && testGreedyDrivers();
    found.hasConversions = found.hasAttempts && testConversion();
    return found;
  }

private:
  struct Eraser : RewritePattern {
    explicit Eraser(MLIRContext *context) : RewritePattern("irviz.probe", 1, context) {}
    LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
      rewriter.eraseOp(op);
      return success();
    }
  };

  struct Rewriter : PatternRewriter {
    explicit Rewriter(MLIRContext *context) : PatternRewriter(context) {}
  };

  /// All that these lambdas capture is on the stack, between this object and the current frame.
  /// So a wrong layout fails this check, and is never followed into a crash.
  bool isOnStack(const void *pointer) const {
    auto address = reinterpret_cast<uintptr_t>(pointer);
    return address > reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) &&
           address < reinterpret_cast<uintptr_t>(this) + (1 << 16);
  }

  /// Run `drive` on a new op in a new module. True if `check` saw an action with this tag, and liked all.
  bool watch(StringRef tag, function_ref<void(Operation *)> drive, function_ref<bool(Run)> check) {
    Location nowhere = UnknownLoc::get(&context);
    OwningOpRef<ModuleOp> module = ModuleOp::create(nowhere);
    Operation *op = Operation::create(OperationState(nowhere, "irviz.probe"));
    module->push_back(op);
    std::optional<bool> passed;
    context.registerActionHandler([&](Run run, const Action &action) {
      if (action.getTag() == tag)
        passed = check(run) && passed.value_or(true);
      else
        run();
    });
    drive(op);
    return passed.value_or(false);
  }

  bool testAttempt() {
    PatternApplicator applicator(patterns);
    applicator.applyDefaultCostModel();
    Rewriter rewriter(&context);
    auto ignore = [](const Pattern &) {};
    OnFailure onFailure = ignore;
    auto drive = [&](Operation *op) { (void)applicator.matchAndRewrite(op, rewriter, {}, onFailure); };
    return watch(ApplyPatternAction::tag, drive, [&](Run run) {
      bool fits = found.rewriter(run) == &rewriter &&
                  capture<PatternApplicator>(run, found.layout->applicator) == &applicator &&
                  isOnStack(found.pattern(run)) && *found.pattern(run) == pattern &&
                  isOnStack(found.onFailure(run)) &&
                  !std::memcmp(found.onFailure(run), &onFailure, sizeof(onFailure)) &&
                  isOnStack(found.matched(run)) && !*found.matched(run);
      run();
      return fits && *found.matched(run);
    });
  }

  bool testGreedyDrivers() {
    GreedyRewriteConfig config;
#if LLVM_VERSION_MAJOR >= 21
    config.setListener(&listener);
#else
    config.listener = &listener;
#endif
#if LLVM_VERSION_MAJOR >= 20
    auto onRegion = [&](Operation *op) {
      (void)applyPatternsGreedily(*op->getParentRegion(), patterns, config);
    };
    auto onOps = [&](Operation *op) { (void)applyOpPatternsGreedily(op, patterns, config); };
#else
    auto onRegion = [&](Operation *op) {
      (void)applyPatternsAndFoldGreedily(*op->getParentRegion(), patterns, config);
    };
    auto onOps = [&](Operation *op) { (void)applyOpPatternsAndFold(op, patterns, config); };
#endif
    auto isDriver = [&](void *driver, const void *&vtable, Run run) {
      bool fits = isOnStack(driver) && *found.driverListener(driver) == &listener;
      vtable = fits ? vtableOf(driver) : nullptr;
      run();
      return fits;
    };
    return watch(iterationTag, onRegion,
                 [&](Run run) { return isDriver(found.driver(run), found.greedyDrivers[0], run); }) &&
           watch(ApplyPatternAction::tag, onOps, [&](Run run) {
             return isDriver(found.rewriter(run)->getListener(), found.greedyDrivers[1], run);
           });
  }

  bool testConversion() {
    ConversionTarget target(context);
    ConversionConfig config;
    config.listener = &listener;
    auto drive = [&](Operation *op) { (void)applyPartialConversion(op, target, patterns, config); };
    auto learnRewriter = [&](Run run) {
      found.conversionRewriter = vtableOf(found.rewriter(run));
      run();
      return true;
    };
    StringRef tag = found.layout->conversionConfig ? conversionTag : ApplyPatternAction::tag;
    return watch(ApplyPatternAction::tag, drive, learnRewriter) && watch(tag, drive, [&](Run run) {
             bool fits =
                 isOnStack(found.conversionConfig(run)) && found.conversionConfig(run)->listener == &listener;
             run();
             return fits;
           });
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  FrozenRewritePatternSet patterns;
  const Pattern *pattern;
  RewriterBase::Listener listener;
  Internals found;
};

/// IRVIZ_LAYOUT=22 tries that version's layout on another version, and IRVIZ_LAYOUT=0 uses none.
inline Internals selfTest() {
  StringRef chosen = setting("IRVIZ_LAYOUT");
  int version = chosen.empty() ? LLVM_VERSION_MAJOR : std::atoi(chosen.data());
  for (const Layout &layout : layouts)
    if (layout.version == version)
      return SelfTest(layout).run();
  return {};
}

} // namespace irviz
