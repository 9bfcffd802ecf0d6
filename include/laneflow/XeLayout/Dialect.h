//===- Dialect.h - The home of layouts in a context -----------------------===//

#ifndef LANEFLOW_XELAYOUT_DIALECT_H
#define LANEFLOW_XELAYOUT_DIALECT_H

#include "laneflow/XeLayout/Answers.h"

#include "mlir/Support/ThreadLocalCache.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::laneflow::xe {

/// Has no ops and no syntax. It owns the uniqued layouts, and remembers the
/// answers to questions that large modules ask again and again.
class LayoutDialect : public Dialect {
public:
  explicit LayoutDialect(MLIRContext *context);
  static constexpr StringLiteral getDialectNamespace() { return "laneflow_xe"; }

  /// Four words that determine an answer: types, attributes or numbers.
  using Key = std::tuple<const void *, const void *, const void *, int64_t>;

  /// One thread's answers.
  struct Memo {
    template <typename T>
    using Table = DenseMap<Key, T>;

    Table<std::unique_ptr<Configs>> configs;
    Table<Attribute> attributes;
    Table<Type> types;
    DenseMap<std::pair<Layout, Layout>, Cost> conversionCosts;
    /// By the address of a string that lasts.
    DenseMap<const void *, StringAttr> names;
    /// By the bytes of all that a rule's answers depend on.
    llvm::StringMap<Answers> answers;
  };
  Memo &getMemo() { return *memos; }

private:
  ThreadLocalCache<Memo> memos;
};

/// Looks `key` up, or computes and stores its answer.
template <typename T, typename Compute>
const T &remember(LayoutDialect::Memo::Table<T> &table,
                  const LayoutDialect::Key &key, Compute compute) {
  if (auto known = table.find(key); known != table.end())
    return known->second;
  T answer = compute();
  return table[key] = std::move(answer);
}

/// Adds the dialect and the layout rules of upstream's ops.
void registerLayoutRules(DialectRegistry &registry);

} // namespace mlir::laneflow::xe

MLIR_DECLARE_EXPLICIT_TYPE_ID(mlir::laneflow::xe::LayoutDialect)

#endif // LANEFLOW_XELAYOUT_DIALECT_H
