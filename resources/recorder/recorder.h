// Watching the actions and rewriters that work on one top-level op, and writing what happens as events.
// It mirrors irviz/engines/embedded/recorder.py. What the events mean as steps is decided in Python.
#pragma once

#include "listener.h"
#include "scanner.h"
#include "selftest.h"
#include "vetoes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

#include <chrono>

namespace irviz {

class Recorder {
public:
  Recorder(Operation *root, std::FILE *file, const Internals &internals)
      : root(root), internals(internals), stream(file, root->getContext()), scope{root} {
    if (setting("IRVIZ_ENGINE").empty()) // irviz did not start this compiler, so it has not seen the input
      stream.emit("source", printed([&](raw_ostream &out) { root->print(out); }));
    walk(/*evenIfUnchanged=*/true);
    stream.flush();
  }

  bool watches(Operation *op) const { return op && root->isAncestor(op); }

  void handle(Run run, const Action &action, Operation *op, bool outermost) {
    readTouched();
    StringRef tag = action.getTag();
    if (tag == ApplyPatternAction::tag)
      return internals.hasAttempts ? attempt(run, action, op) : attemptUnheard(run, action, op);
    endUnannouncedConversion();
    if (outermost) // the compiler may have done anything since its last action
      walk();
    if (const Pass *pass = passOf(action))
      runPass(run, *pass, op);
    else if (tag == iterationTag)
      iterate(run, action, op);
    else if (tag == conversionTag && internals.hasConversions)
      convert(run);
    else
      run();
    if (outermost)
      stream.sendResources(root);
    stream.flush();
  }

  void report(Diagnostic &diagnostic) {
    std::string message = StringRef(diagnostic.str()).trim().str();
    for (Diagnostic &note : diagnostic.getNotes())
      if (note.str().rfind("see ", 0) != 0)
        message += "\nnote: " + note.str();
    DiagnosticSeverity severity = diagnostic.getSeverity();
    StringRef word = severity == DiagnosticSeverity::Error     ? "error"
                     : severity == DiagnosticSeverity::Warning ? "warning"
                                                               : "note";
    stream.emit("diagnostic", word, message,
                printed([&](raw_ostream &out) { out << diagnostic.getLocation(); }));
    stream.flush();
  }

  // What the listeners hear.

  void inserted(Operation *op, Block *previous) {
    if (isCommitting()) {
      if (scanner.find(op) || (watches(op) && !op->getNumOperands()))
        stream.emit("inserted", identify(op));
      return;
    }
    if (conversion && scanner.find(previous))
      conversion->pending.push_back(scanner.find(previous));
    touch(op, "inserted");
  }

  void modified(Operation *op) {
    if (!isCommitting())
      touch(op, "modified");
  }

  void replaced(Operation *op, ValueRange values) {
    if (isCommitting()) {
      if (Seen *seen = scanner.find(op))
        stream.emit("replaced", seen->id,
                    Ids(llvm::map_range(values, [&](Value v) { return scanner.knownId(v); })));
    } else if (watches(op)) {
      walkBetweenAttempts();
      Ids ids(llvm::map_range(values, [&](Value value) { return scanner.identify(value); }));
      stream.emit("replaced", scanner.identify(op).id, ids);
      if (!isReadingLater())
        scanner.send();
    }
  }

  void erased(Operation *op) {
    untouch(op);
    walkBetweenAttempts();
    if (Seen *seen = scanner.find(op)) {
      stream.emit("erased", seen->id);
      if (!conversion)
        scanner.noteDanglingUses(op);
      scanner.forget(*seen);
      if (!inAttempt && !isCommitting())
        stream.flush();
    }
  }

  void blockInserted(Block *block) {
    if (!isCommitting())
      touch(block->getParentOp(), "");
  }

  void blockErased(Block *block) {
    if (Seen *seen = scanner.find(block)) {
      stream.emit("block-erased", seen->id);
      scanner.forget(*seen);
    }
  }

  void failedToMatch(StringRef reason) {
    if (inAttempt)
      stream.emit("reason", stream.text(reason));
  }

private:
  enum Outcome { Failed, Applied, Vetoed };

  /// A scope of up to this many ops is walked at every boundary, a larger one only around drivers.
  static constexpr size_t smallScope = 400;

  /// The op that a pass or a driver works on.
  struct Scope {
    Operation *op;
    bool small = false;
  };

  struct Conversion {
    /// How many attempts were running when it began.
    unsigned depth;
    /// False where MLIR has no action for it, so that only what comes next shows that it has ended.
    bool announced;
    /// Ops and blocks whose values the running attempt may have replaced.
    SmallVector<Seen *> pending;
    std::unique_ptr<Conversion> outer;
  };

  void runPass(Run run, const Pass &pass, Operation *op) {
    if (pass.getName().ends_with("OpToOpPassAdaptor"))
      return run();
    StringRef name = pass.getArgument().empty() ? pass.getName() : pass.getArgument();
    // These two passes are how irviz applies `--patterns`.
    if (StringRef script = setting("IRVIZ_SCRIPT"); !script.empty() && !ranScript) {
      if (name == "transform-preload-library")
        return run();
      name = script;
      ranScript = true;
    }
    if (scope.small || !scanner.find(op))
      walk();
    runIn(op, run, "pass", stream.text(name), identify(op));
  }

  void iterate(Run run, const Action &action, Operation *op) {
    if (internals.hasAttempts)
      listenAt(internals.driverListener(internals.driver(run)));
    if (scope.small || !scanner.find(op))
      walk();
    // It prints as its tag, then its number in brackets.
    Id number = std::atoi(describe(action).c_str() + iterationTag.size() + 1);
    llvm::SaveAndRestore restore(inIteration, true);
    runIn(scope.small ? scope.op : op, run, "iteration", number);
  }

  template <typename... Fields>
  void runIn(Operation *op, Run run, StringRef kind, Fields... fields) {
    llvm::SaveAndRestore restore(scope, op == scope.op ? scope : Scope{op});
    walk();
    stream.emit(kind, fields...);
    runOutsideAttempts(run);
    endUnannouncedConversion();
    walk();
    end();
  }

  void runOutsideAttempts(Run run) {
    llvm::SaveAndRestore restore(inAttempt, false);
    stream.flush();
    run();
  }

  void end(Outcome outcome = Applied, Id nanoseconds = 0) {
    stream.emit("end", outcome, nanoseconds);
    stream.flush();
  }

  void listenAt(ListenerField *field) { *field = listeners.before(*field); }

  void convert(Run run) {
    beginConversion(run, /*announced=*/true);
    runOutsideAttempts(run);
    endConversion();
  }

  void beginConversion(Run run, bool announced) {
    walk();
    conversion.reset(new Conversion{attempts, announced, {}, std::move(conversion)});
    listenAt(&internals.conversionConfig(run)->listener); // the driver's own copy, which goes with it
    stream.emit("conversion");
  }

  void endConversion() {
    conversion = std::move(conversion->outer);
    scanner.distrustOrders(); // the projection has been rearranging them
    walk(/*evenIfUnchanged=*/true);
    end();
  }

  void endUnannouncedConversion() {
    if (isCommitting() && !conversion->announced)
      endConversion();
  }

  /// Without a conversion action, a conversion is new if its config has no listener of ours yet.
  void followUnannouncedConversion(Run run, bool converting) {
    if (!internals.hasConversions || internals.layout->conversionConfig)
      return;
    if (converting && listeners.includes(internals.conversionConfig(run)->listener))
      return;
    endUnannouncedConversion();
    if (converting)
      beginConversion(run, /*announced=*/false);
  }

  void attempt(Run run, const Action &action, Operation *op) {
    PatternRewriter &rewriter = *internals.rewriter(run);
    bool converting = internals.isConverting(rewriter);
    followUnannouncedConversion(run, converting);
    if (converting && !conversion)
      return run();
    if (!beginAttempt(action, op)) {
      internals.veto(run);
      return end(Vetoed);
    }
    size_t born = scanner.mark(), pending = converting ? conversion->pending.size() : 0;
    if (converting)
      conversion->pending.push_back(scanner.find(op));
    Id nanoseconds = runAttempt(run, rewriter, converting);
    bool matched = *internals.matched(run);
    if (converting && !matched) { // it was rolled back, and its new ops are freed
      touched.clear();
      scanner.forgetSince(born);
      conversion->pending.truncate(pending);
    }
    readTouched();
    if (converting && attempts == conversion->depth)
      sendRemappings(static_cast<ConversionPatternRewriter &>(rewriter));
    if (scope.small)
      walk();
    applied += matched;
    end(matched ? Applied : Failed, nanoseconds);
  }

  /// With no layout there is no rewriter to listen to. A pattern applied if a walk finds a change.
  void attemptUnheard(Run run, const Action &action, Operation *op) {
    if (!inIteration || !scope.small || attempts)
      return run();
    if (!beginAttempt(action, op))
      return end(Vetoed);
    llvm::SaveAndRestore restore(attempts, 1u);
    Id nanoseconds = timed(run);
    size_t unchanged = stream.position();
    walk();
    end(stream.position() != unchanged ? Applied : Failed, nanoseconds);
  }

  /// Returns whether the attempt may run.
  bool beginAttempt(const Action &action, Operation *op) {
    if (scope.small)
      walk();
    std::string description = describe(action);
    StringRef pattern = StringRef(description).split("pattern: ").second;
    Id id = identify(op);
    stream.emit("try", stream.text(pattern), id);
    stream.flush(); // so that a crash finds its culprit on record
    return !vetoes.refuse(pattern, id) && !isPastLimit();
  }

  /// The driver will claim to have converged, so the cut is flagged here.
  bool isPastLimit() {
    if (applied < maxRewrites)
      return false;
    if (!std::exchange(reportedLimit, true))
      stream.emit("diagnostic", "warning", "later patterns were vetoed, as IRVIZ_MAX_REWRITES asks", "");
    return true;
  }

  Id runAttempt(Run run, PatternRewriter &rewriter, bool converting) {
    OpBuilder::Listener *listener = rewriter.getListener();
    bool greedy = internals.isGreedy(rewriter);
    if (greedy) // the multi-op driver has no iteration action, so this is the first chance to listen to it
      listenAt(internals.driverListener(listener));
    else
      rewriter.setListener(listeners.before(listener));
    llvm::SaveAndRestore restoreIn(inAttempt, true), restoreHolds(driverHoldsOps, greedy || converting);
    ++attempts;
    Id nanoseconds = timed(run);
    endUnannouncedConversion();
    --attempts;
    rewriter.setListener(listener);
    return nanoseconds;
  }

  static Id timed(Run run) {
    auto start = std::chrono::steady_clock::now();
    run();
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }

  static std::string describe(const Action &action) {
    return printed([&](raw_ostream &out) { action.print(out); });
  }

  /// Ask now: at the commit, a value whose users were all converted is said to have no replacement.
  void sendRemappings(ConversionPatternRewriter &rewriter) {
    // From MLIR 20, a build with assertions aborts when it is asked about a one-to-many replacement.
    constexpr bool mayAsk = LLVM_VERSION_MAJOR < 20 || !LLVM_ENABLE_ABI_BREAKING_CHECKS;
    llvm::SmallPtrSet<Seen *, 8> asked;
    for (Seen *seen : std::exchange(conversion->pending, {})) {
      if (!mayAsk || !scanner.isCurrent(*seen) || !asked.insert(seen).second)
        continue;
      for (Value old :
           seen->op ? ValueRange(seen->op->getResults()) : ValueRange(seen->block->getArguments()))
        if (Value replacement = rewriter.getRemappedValue(old); replacement != old)
          stream.emit("remapped", scanner.knownId(old), scanner.identify(replacement));
    }
    scanner.send();
  }

  /// A conversion is replaying its rewrites: the IR is in pieces, and only the events' order counts.
  bool isCommitting() const { return conversion && attempts == conversion->depth; }

  Id identify(Operation *op) {
    Id id = scanner.identify(op).id;
    scanner.send();
    return id;
  }

  /// Send what changed in the current scope, unless a conversion has the IR half done.
  void walk(bool evenIfUnchanged = false, Operation *skipped = nullptr) {
    if (!conversion)
      scope.small = scanner.walk(scope.op, evenIfUnchanged, skipped) <= smallScope;
  }

  /// So that what the driver did silently is not taken for part of the fold that is being announced.
  void walkBetweenAttempts(Operation *skipped = nullptr) {
    if (scope.small && !inAttempt)
      walk(/*evenIfUnchanged=*/false, skipped);
  }

  /// Patterns finish an op after announcing it, so it is read at the attempt's end if that is safe: while
  /// the driver itself holds the op, on the greedy worklist or among a conversion's pending rewrites.
  bool isReadingLater() const { return inAttempt && driverHoldsOps; }

  void touch(Operation *op, StringRef notification) {
    if (!watches(op))
      return untouch(op);
    if (scope.small && !inAttempt && !conversion && notification == "modified") {
      stream.emit("modified", scanner.identify(op).id);
      walk(); // a fold may have changed more than it says
      return stream.flush();
    }
    if (!scanner.find(op))
      walkBetweenAttempts(/*skipped=*/op);
    std::optional<StringRef> &noted = touched[op];
    if (notification == "inserted" || noted.value_or("").empty())
      noted = notification;
    if (!isReadingLater()) {
      readTouched();
      stream.flush();
    } else if (conversion && !op->getNumOperands() && !op->getNumRegions()) {
      // A conversion drops a failed fold's constants early.
      announce(op, *std::exchange(noted, std::nullopt));
      scanner.send();
    }
  }

  void untouch(Operation *op) {
    if (auto *found = touched.find(op); found != touched.end())
      found->second.reset();
  }

  void readTouched() {
    for (auto [op, notification] : touched)
      if (notification)
        announce(op, *notification);
    touched.clear();
    scanner.send();
  }

  void announce(Operation *op, StringRef notification) {
    if (!notification.empty())
      stream.emit(notification, scanner.identify(op).id);
    scanner.note(op, notification == "inserted");
  }

  static Id readLimit() {
    StringRef limit = setting("IRVIZ_MAX_REWRITES");
    return limit.empty() ? UINT64_MAX : std::atoll(limit.data());
  }

  Operation *root;
  const Internals &internals;
  Stream stream;
  Scanner scanner{stream};
  Listeners<Recorder> listeners{*this};
  Vetoes vetoes;
  Scope scope;
  std::unique_ptr<Conversion> conversion;
  /// Ops still to be read, each with the notification to send for it; none once it has been erased.
  llvm::MapVector<Operation *, std::optional<StringRef>> touched;
  unsigned attempts = 0;
  Id applied = 0, maxRewrites = readLimit();
  bool inAttempt = false, inIteration = false, driverHoldsOps = false, ranScript = false,
       reportedLimit = false;
};

} // namespace irviz
