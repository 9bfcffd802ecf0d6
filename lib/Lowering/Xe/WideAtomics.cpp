//===- WideAtomics.cpp - Narrow atomics on the word around them -----------===//
//
// The OpenCL SPIR-V environment ("Validation Rules") has atomics only on 32 and
// 64 bits. An aligned word never leaves the allocation of one of its bytes, and
// a compare-and-swap puts back the other bytes only while they are unchanged.
//
//===----------------------------------------------------------------------===//

#include "SpirVSteps.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

static constexpr unsigned kWordBytes = 4;

/// Replaces the integer at `pointer` by what `update` makes of it, and returns
/// its old value. The builder ends up behind the loop.
static Value *updateInWord(IRBuilder<> &b, Value *pointer, Type *type,
                           AtomicOrdering ordering,
                           function_ref<Value *(Value *)> update) {
  Type *wordType = b.getInt32Ty();
  Value *offset =
      b.CreateAnd(b.CreatePtrToInt(pointer, b.getInt64Ty()), kWordBytes - 1);
  Value *address = b.CreateGEP(b.getInt8Ty(), pointer, b.CreateNeg(offset));
  Value *shift = b.CreateShl(b.CreateTrunc(offset, wordType), 3);
  Value *first =
      b.CreateAtomicRMW(AtomicRMWInst::Or, address, b.getInt32(0),
                        Align(kWordBytes), AtomicOrdering::Monotonic);

  BasicBlock *before = b.GetInsertBlock();
  BasicBlock *after = before->splitBasicBlock(b.GetInsertPoint());
  auto *loop =
      BasicBlock::Create(b.getContext(), "", after->getParent(), after);
  before->getTerminator()->setSuccessor(0, loop);
  b.SetInsertPoint(loop);
  PHINode *word = b.CreatePHI(wordType, 2);
  Value *old = b.CreateTrunc(b.CreateLShr(word, shift), type);
  Value *flips =
      b.CreateShl(b.CreateZExt(b.CreateXor(old, update(old)), wordType), shift);
  Value *found = b.CreateExtractValue(
      b.CreateAtomicCmpXchg(address, word, b.CreateXor(word, flips),
                            Align(kWordBytes), ordering,
                            AtomicOrdering::Monotonic),
      0);
  word->addIncoming(first, before);
  word->addIncoming(found, loop);
  b.CreateCondBr(b.CreateICmpEQ(found, word), after, loop);
  b.SetInsertPoint(after->begin());
  return old;
}

/// Null if the instruction may stay.
static Value *widen(Instruction *atomic) {
  auto isNarrow = [](Type *type) {
    return type->isIntegerTy(8) || type->isIntegerTy(16);
  };
  IRBuilder<> b(atomic);
  Type *type = atomic->getType();
  if (auto *load = dyn_cast<LoadInst>(atomic); load && type->isIntegerTy()) {
    // The back end would drop the ordering of a load.
    if (isNarrow(type))
      return updateInWord(b, load->getPointerOperand(), type,
                          load->getOrdering(), [](Value *old) { return old; });
    return b.CreateAtomicRMW(AtomicRMWInst::Or, load->getPointerOperand(),
                             Constant::getNullValue(type), load->getAlign(),
                             load->getOrdering());
  }
  if (auto *update = dyn_cast<AtomicRMWInst>(atomic); update && isNarrow(type))
    return updateInWord(b, update->getPointerOperand(), type,
                        update->getOrdering(), [&](Value *old) {
                          return buildAtomicRMWValue(update->getOperation(), b,
                                                     old,
                                                     update->getValOperand());
                        });
  auto *swap = dyn_cast<AtomicCmpXchgInst>(atomic);
  if (!swap || !isNarrow(swap->getCompareOperand()->getType()))
    return nullptr;
  Value *isExpected = nullptr;
  Value *found = updateInWord(
      b, swap->getPointerOperand(), swap->getCompareOperand()->getType(),
      swap->getSuccessOrdering(), [&](Value *old) {
        isExpected = b.CreateICmpEQ(old, swap->getCompareOperand());
        return b.CreateSelect(isExpected, swap->getNewValOperand(), old);
      });
  return b.CreateInsertValue(
      b.CreateInsertValue(PoisonValue::get(type), found, 0), isExpected, 1);
}

void mlir::laneflow::widenAtomics(Function &function) {
  for (Instruction *atomic :
       filter_to_vector(make_pointer_range(instructions(function)),
                        [](Instruction *each) { return each->isAtomic(); })) {
    if (llvm::Value *replacement = widen(atomic)) {
      atomic->replaceAllUsesWith(replacement);
      atomic->eraseFromParent();
    }
  }
}
