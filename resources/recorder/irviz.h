// The irviz recorder. Call `irviz::record(context)` or `irviz::record(registry)` once, and run the
// compiler with IRVIZ_EVENTS naming a file for irviz to open. Without that variable it does nothing.
#pragma once

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectRegistry.h"
#include "recorder.h"

#include <cerrno>
#include <cstring>
#include <mutex>

namespace irviz {

/// The process's one output file. It holds a stream for each top-level op that was worked on, in turn.
class Session {
public:
  /// Null if nothing is to be recorded.
  static Session *get() {
    static Session *session = open(); // never freed: MLIR may call back while the process exits
    return session;
  }

  void watch(MLIRContext &context) {
    std::lock_guard<std::recursive_mutex> lock(mutex);
    context.disableMultithreading();
    // Contexts are told apart by number, since a new one often has an old one's address.
    context.registerActionHandler(
        [this, number = ++contexts](Run run, const Action &action) { handle(number, run, action); });
  }

private:
  static Session *open() {
    StringRef path = setting("IRVIZ_EVENTS");
    std::FILE *file = path.empty() ? nullptr : std::fopen(path.data(), "w");
    if (!file && !path.empty())
      std::fprintf(stderr, "irviz: cannot write %s: %s\n", path.data(), std::strerror(errno));
    return file ? new Session(file) : nullptr;
  }

  explicit Session(std::FILE *file) : file(file), internals(selfTest()) { writeHeader(); }

  void writeHeader() {
    StringRef engine = setting("IRVIZ_ENGINE");
    Writer writer(file);
    writer.emit("irviz-events", 1, engine.empty() ? StringRef("MLIR " LLVM_VERSION_STRING) : engine,
                internals.missing());
    writer.flush();
  }

  void handle(unsigned context, Run run, const Action &action) {
    std::lock_guard<std::recursive_mutex> lock(mutex);
    Operation *op = subjectOf(action);
    if (op && !depth && !isCompilingPatterns(action))
      turnTo(context, op, action);
    ++depth;
    if (op && recorder && context == recordedContext && recorder->watches(op))
      recorder->handle(run, action, op, /*outermost=*/depth == 1);
    else
      run();
    --depth;
  }

  /// MLIR compiles PDL patterns with a pass manager of its own, before the first real pass runs.
  static bool isCompilingPatterns(const Action &action) {
    return passOf(action) && passOf(action)->getArgument() == "convert-pdl-to-pdl-interp";
  }

  void turnTo(unsigned context, Operation *op, const Action &action) {
    stopThreads(*op->getContext(), /*inPassManager=*/passOf(action));
    while (op->getParentOp())
      op = op->getParentOp();
    if (recorder && context == recordedContext && recorder->watches(op))
      return;
    if (recorder)
      writeHeader();
    recorder = std::make_unique<Recorder>(op, file, internals);
    if (listenedTo.insert(context).second)
      listenToDiagnostics(*op->getContext(), context);
    recordedContext = context;
  }

  /// An `*-opt` turns threads on again after it has loaded its dialects.
  static void stopThreads(MLIRContext &context, bool inPassManager) {
    if (!context.isMultithreadingEnabled())
      return;
    if (inPassManager) // which has started no thread yet, but has said that it may
      context.exitMultiThreadedExecution();
    context.disableMultithreading();
    if (inPassManager)
      context.enterMultiThreadedExecution();
  }

  /// The latest handler hears first, so this one is added late, and passes everything on.
  void listenToDiagnostics(MLIRContext &context, unsigned number) {
    context.getDiagEngine().registerHandler([this, number](Diagnostic &diagnostic) {
      std::lock_guard<std::recursive_mutex> lock(mutex);
      if (number == recordedContext)
        recorder->report(diagnostic);
      return failure();
    });
  }

  std::FILE *file;
  Internals internals;
  std::recursive_mutex mutex;
  std::unique_ptr<Recorder> recorder;
  llvm::DenseSet<unsigned> listenedTo;
  unsigned contexts = 0, recordedContext = 0, depth = 0;
};

/// Record what is run in this context, which is made single-threaded for that.
inline void record(MLIRContext &context) {
  if (Session *session = Session::get())
    session->watch(context);
}

/// Record every context that is made from this registry, as `MlirOptMain` makes them.
inline void record(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) { record(*context); });
}

} // namespace irviz
