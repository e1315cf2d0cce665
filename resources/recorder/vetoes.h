// Which attempts may not run. Names are matched as irviz/engines/naming.py matches them.
#pragma once

#include "writer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <set>

namespace irviz {

inline std::string readable(StringRef name) {
  std::string result;
  while (!name.empty()) {
    bool startsWord = result.empty() || !(llvm::isAlnum(result.back()) || result.back() == '_');
    if (name.consume_front("(anonymous namespace)::") || name.consume_front("{anonymous}::") ||
        (startsWord && name.consume_front("mlir::")))
      continue;
    result += name.front();
    name = name.drop_front();
  }
  return result.empty() ? "unnamed pattern" : result;
}

class Vetoes {
public:
  /// IRVIZ_DISABLE has a pattern on each line. IRVIZ_SKIP has lines such as `3 Name`: its fourth attempt.
  Vetoes() {
    for (StringRef line : llvm::split(setting("IRVIZ_DISABLE"), '\n'))
      if (!line.empty())
        disabled.insert(readable(line));
    for (StringRef line : llvm::split(setting("IRVIZ_SKIP"), '\n'))
      if (!line.empty())
        skipped.emplace(line.split(' ').second.str(), std::atoll(line.data()));
  }

  bool refuse(StringRef debugName, Id op) {
    if (disabled.empty() && skipped.empty())
      return false;
    std::string name = readable(debugName);
    if (skipped.count({name, attempts[name]++}))
      refused.emplace(name, op); // the greedy driver tries again, so a veto has to last
    std::string plain = name.substr(0, name.find('<'));
    std::string last = plain.substr(plain.rfind(':') + 1);
    return refused.count({name, op}) || disabled.count(name) || disabled.count(plain) || disabled.count(last);
  }

private:
  std::set<std::string> disabled;
  std::set<std::pair<std::string, Id>> skipped, refused;
  llvm::StringMap<Id> attempts;
};

} // namespace irviz
