//===- Dialect.h - The home of layouts in a context -----------------------===//

#ifndef LANEFLOW_XELAYOUT_DIALECT_H
#define LANEFLOW_XELAYOUT_DIALECT_H

#include "laneflow/Selection/CostGraph.h"
#include "laneflow/XeLayout/Layout.h"

#include "mlir/Support/ThreadLocalCache.h"

namespace mlir::laneflow::xe {

/// One way to run an op: a layout for each of its tile operands, then for each
/// of its tile results, and what one run costs a subgroup.
struct Config {
  SmallVector<Layout, 4> layouts;
  Cost cost = 0;
};
using Configs = SmallVector<Config, 4>;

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
    Table<Cost> costs;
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
