// The recorder as a plugin for `--load-dialect-plugin`. It adds no dialect.
#include "irviz.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "irviz", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) { irviz::record(*registry); }};
}
