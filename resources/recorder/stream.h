// One module's events, with each distinct name, type and attribute turned into text once.
#pragma once

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"
#include "writer.h"
#include "llvm/ADT/StringMap.h"

namespace irviz {

template <typename Print>
std::string printed(Print print) {
  std::string text;
  llvm::raw_string_ostream out(text);
  print(out);
  return text;
}

class Stream : public Writer {
public:
  Stream(std::FILE *file, MLIRContext *context) : Writer(file), printing(context) {}

  /// For the few strings that MLIR doesn't keep unique: names of passes and patterns, and reasons.
  Id text(StringRef text) {
    Id &id = strings[text];
    return id ? id : id = define(text);
  }

  Id name(StringAttr name) {
    Id &id = names[name];
    return id ? id : id = define(name.getValue());
  }

  template <typename TypeOrAttribute>
  Id spelling(TypeOrAttribute thing) {
    Id &id = spellings[thing.getAsOpaquePointer()];
    return id ? id : id = define(printed([&](raw_ostream &out) { thing.print(out, printing); }));
  }

  /// An op's attributes, or its properties, which need not be a dictionary.
  Id dictionary(Attribute attribute, StringRef opName = "") {
    if (!attribute)
      return 0;
    // A cache that named linalg ops fill when they are looked at, and never print. Generalizing such an
    // op copies it to a linalg.generic, which does print it.
    constexpr StringLiteral cache = "linalg.memoized_indexing_maps";
    if (auto all = dyn_cast<DictionaryAttr>(attribute);
        all && all.contains(cache) && opName != "linalg.generic") {
      NamedAttrList kept(all);
      kept.erase(cache);
      attribute = kept.getDictionary(all.getContext());
    }
    if (auto known = dictionaries.find(attribute); known != dictionaries.end())
      return known->second;
    Ids flat;
    if (auto entries = dyn_cast<DictionaryAttr>(attribute)) {
      for (NamedAttribute entry : entries)
        flat.append({name(entry.getName()), spelling(entry.getValue())});
    } else {
      flat = {0, spelling(attribute)};
    }
    Id id = flat.empty() ? 0 : ++lastDictionary;
    if (id)
      emit("dict", id, flat);
    return dictionaries[attribute] = id;
  }

  /// Send the `{-# … #-}` section, if a resource has been mentioned since it was last sent.
  void sendResources(Operation *root) {
    if (!std::exchange(hasNewResource, false))
      return;
    std::string all =
        printed([&](raw_ostream &out) { root->print(out, OpPrintingFlags().printGenericOpForm()); });
    if (size_t start = all.rfind("\n{-#\n"); start != all.npos)
      emit("resources", StringRef(all).drop_front(start + 1));
  }

private:
  Id define(StringRef text) {
    hasNewResource |= text.contains("dense_resource<");
    emit("text", ++lastText, text);
    return lastText;
  }

  AsmState printing; // shared, so that each `distinct[n]` attribute keeps a number of its own
  llvm::StringMap<Id> strings;
  DenseMap<Attribute, Id> names, dictionaries;
  DenseMap<const void *, Id> spellings;
  Id lastText = 0, lastDictionary = 0;
  bool hasNewResource = false;
};

} // namespace irviz
