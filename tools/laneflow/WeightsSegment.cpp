//===- WeightsSegment.cpp - Constants that join a library after the linker ===//

#include "WeightsSegment.h"
#include "Output.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::driver;
using namespace llvm::ELF;

static constexpr StringLiteral kSection = "laneflow_weights";
/// Past all else, and within reach of a 32-bit displacement.
static constexpr uint64_t kAddress = 0x40000000;
static constexpr StringLiteral kPlacement =
    "-Wl,--section-start=laneflow_weights=0x40000000";
/// The largest page of x86-64 and AArch64, and the alignment of `cuMemAlloc`.
static constexpr uint64_t kPageBytes = 1 << 16, kAlignment = 256;

WeightsSegment::WeightsSegment(ModuleOp module)
    : weights(extractWeights(module)) {
  for (const Weights &each : weights)
    offsets.push_back(offsets.back() +
                      llvm::alignTo(each.bytes.size(), kAlignment));
}

void WeightsSegment::reserve(llvm::Module &code) const {
  if (weights.empty())
    return;
  llvm::IRBuilder<> b(code.getContext());
  // To LLVM it is a declaration, of which it knows no size.
  code.appendModuleInlineAsm(
      (".section " + kSection +
       ",\"a\"\n.hidden laneflow.weights\n"
       ".globl laneflow.weights\nlaneflow.weights: .byte 0\n.previous")
          .str());
  llvm::Constant *first = code.getOrInsertGlobal(
      "laneflow.weights", llvm::ArrayType::get(b.getInt8Ty(), 0));
  for (auto [each, offset] : llvm::zip(weights, offsets))
    placeWeights(code, each.symbol,
                 llvm::ConstantExpr::getGetElementPtr(b.getInt8Ty(), first,
                                                      b.getInt64(offset)));
}

SmallVector<StringRef, 1> WeightsSegment::getLinkerFlags() const {
  return SmallVector<StringRef, 1>(weights.empty() ? 0 : 1, kPlacement);
}

template <typename T>
static MutableArrayRef<T> getTable(std::string &file, uint64_t offset,
                                   size_t count) {
  return {reinterpret_cast<T *>(&file[offset]), count};
}

/// System V ABI, "Program Header" and "Sections".
LogicalResult WeightsSegment::adopt(std::string linked) {
  head = std::move(linked);
  if (weights.empty())
    return success();
  head.resize(llvm::alignTo(head.size(), kPageBytes));
  Elf64_Ehdr &file = getTable<Elf64_Ehdr>(head, 0, 1)[0];
  auto segments = getTable<Elf64_Phdr>(head, file.e_phoff, file.e_phnum);
  auto sections = getTable<Elf64_Shdr>(head, file.e_shoff, file.e_shnum);
  auto last =
      llvm::find_if(llvm::reverse(segments), [](const Elf64_Phdr &each) {
        return each.p_type == PT_LOAD;
      });
  Elf64_Shdr *section = llvm::find_if(sections, [](const Elf64_Shdr &each) {
    return each.sh_addr == kAddress;
  });
  if (last->p_vaddr != kAddress || last->p_memsz != 1)
    return fail("the linker put more into the segment of the weights; make GNU "
                "ld the linker of 'c++'");
  last->p_offset = section->sh_offset = head.size();
  last->p_filesz = last->p_memsz = section->sh_size = offsets.back();
  // A reader can then tell from the table of sections that the file is whole.
  tail.assign(reinterpret_cast<const char *>(sections.data()),
              sections.size() * sizeof(Elf64_Shdr));
  file.e_shoff = head.size() + offsets.back();
  return success();
}

void WeightsSegment::write(raw_ostream &os) const {
  os << head;
  for (const Weights &each : weights) {
    os.write(each.bytes.data(), each.bytes.size());
    os.write_zeros(
        llvm::offsetToAlignment(each.bytes.size(), llvm::Align(kAlignment)));
  }
  os << tail;
}
