// What the IRVIZ_ variables ask for.
#pragma once

#include "base.h"

typedef struct {
  /// IRVIZ_EVENTS: the file to write.
  const char *path;
  /// IRVIZ_DISABLE: patterns that may not apply, one on each line.
  const char *disabled;
  /// IRVIZ_SKIP: lines of "TRY MODULE": the number of a try to refuse, and its module's hash or 0 for any.
  const char *skipped;
  /// IRVIZ_MAX_REWRITES counts patterns and IRVIZ_MAX_STEPS all steps, in each module.
  Word max_rewrites, max_steps;
  /// IRVIZ_KNOWN_INPUT: irviz gave the compiler its one module, and can ask it about that again.
  bool is_input_known;
  /// IRVIZ_VERIFY_ALL: verify the whole module after every step, whatever that costs.
  bool verifies_all;
} Settings;

/// `path` is null if nothing is to be recorded.
Settings read_settings(void);

/// Namespaces and template arguments may be left out, as in irviz/build/pattern_names.py.
bool is_disabled(const Settings *settings, const char *pattern);
bool is_skipped(const Settings *settings, Word try_number, Word module_hash);
