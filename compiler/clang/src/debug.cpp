// Writes what clang's debug metadata says about a module, much of which LLVM's C API cannot read.
//
// The result is JSON in the form of `Described` in `import/debug.rs`.

#include <llvm/ADT/MapVector.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>

using namespace llvm;
using namespace llvm::dwarf;
using json::Array;
using json::Object;

namespace {

// A line and a column.
using Position = std::pair<unsigned, unsigned>;

// What an expression does to an address, besides naming its address space.
ArrayRef<uint64_t> operations(const DIExpression *expression) {
  ArrayRef<uint64_t> words = expression->getElements();
  return words.size() >= 4 && words[3] == DW_OP_xderef ? words.drop_front(4) : words;
}

class Describer {
  // Each gets its index when it is first mentioned.
  MapVector<const DIType *, size_t> types;
  MapVector<StringRef, size_t> files;
  // The first and the last position of each block's code.
  DenseMap<const DIScope *, std::pair<Position, Position>> blocks;
  // The variables that functions declare as `local`, `constant` or `static`.
  DenseMap<const DISubprogram *, std::vector<std::pair<const DIVariable *, StringRef>>> statics;

  json::Value index(const DIType *type) {
    if (!type)
      return nullptr;
    return types.insert({type, types.size()}).first->second;
  }

  json::Value location(const DIScope *scope, Position at) {
    size_t file = files.insert({scope->getFilename(), files.size()}).first->second;
    return Object{{"file", uint16_t(file)}, {"line", at.first}, {"column", at.second}};
  }

  json::Value members(const DICompositeType *type) {
    Array all;
    for (const DINode *element : type->getElements()) {
      auto *member = dyn_cast<DIDerivedType>(element);
      bool is_base = member && member->getTag() == DW_TAG_inheritance;
      if (!is_base && !(member && member->getTag() == DW_TAG_member && !member->isStaticMember()))
        continue;
      json::Value bits = member->isBitField() ? json::Value(member->getSizeInBits()) : nullptr;
      all.push_back(Object{{"name", member->getName()},
                           {"ty", index(member->getBaseType())},
                           {"offset_bits", member->getOffsetInBits()},
                           {"bits", bits},
                           {"is_base_class", is_base}});
    }
    return all;
  }

  json::Value composite_form(const DICompositeType *type) {
    Array parts;
    if (type->isForwardDecl())
      return "opaque";
    switch (type->getTag()) {
    case DW_TAG_array_type:
      for (const DINode *element : type->getElements())
        if (auto *range = dyn_cast<DISubrange>(element)) {
          auto *count = dyn_cast_if_present<ConstantInt *>(range->getCount());
          parts.push_back(count && !count->isNegative() ? count->getZExtValue() : 0);
        }
      if (type->isVector() && parts.size() == 1)
        return Object{{"vector", parts[0]}};
      return Object{{"array", std::move(parts)}};
    case DW_TAG_enumeration_type:
      for (const DINode *element : type->getElements())
        if (auto *value = dyn_cast<DIEnumerator>(element)) {
          const APInt &bits = value->getValue();
          APInt word = value->isUnsigned() ? bits.zextOrTrunc(64) : bits.sextOrTrunc(64);
          parts.push_back(Array{value->getName(), word.getSExtValue()});
        }
      return Object{{"enum", std::move(parts)}};
    case DW_TAG_union_type:
      return Object{{"union", members(type)}};
    default:
      return Object{{"struct", members(type)}};
    }
  }

  json::Value form(const DIType *type) {
    if (auto *composite = dyn_cast<DICompositeType>(type))
      return composite_form(composite);
    switch (type->getTag()) {
    case DW_TAG_base_type: {
      auto *basic = cast<DIBasicType>(type);
      if (basic->getEncoding() == DW_ATE_boolean)
        return "bool";
      if (basic->getEncoding() == DW_ATE_float)
        return "float";
      return basic->getSignedness() == DIBasicType::Signedness::Signed ? "signed" : "unsigned";
    }
    case DW_TAG_pointer_type:
      return "pointer";
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return "reference";
    case DW_TAG_const_type:
      return "const";
    case DW_TAG_volatile_type:
      return "volatile";
    // One with no name stands for its base.
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
      return "typedef";
    default:
      return "opaque";
    }
  }

  json::Value describe(const DIType *type) {
    const DIType *base = nullptr;
    if (auto *derived = dyn_cast<DIDerivedType>(type))
      base = derived->getBaseType();
    else if (auto *composite = dyn_cast<DICompositeType>(type))
      base = composite->getBaseType();
    return Object{{"name", type->getName()},
                  {"bytes", type->getSizeInBits() / 8},
                  {"base", index(base)},
                  {"form", form(type)}};
  }

  json::Value describe(const DIVariable *variable, const std::string &home) {
    auto *local = dyn_cast<DILocalVariable>(variable);
    json::Value scope = nullptr;
    auto *block = dyn_cast_if_present<DILocalScope>(variable->getScope());
    if (auto found = blocks.find(block ? block->getNonLexicalBlockFileScope() : nullptr);
        found != blocks.end())
      scope = Array{location(found->first, found->second.first),
                    location(found->first, found->second.second)};
    return Object{{"name", variable->getName()},
                  {"ty", index(variable->getType())},
                  {"is_argument", local && local->isParameter()},
                  {"scope", std::move(scope)},
                  {"home", Object{{"variable", home}}}};
  }

  // Widens the blocks around a location to include it.
  void include(const DILocation *at) {
    Position position(at->getLine(), at->getColumn());
    for (const DIScope *scope = at->getScope(); isa<DILexicalBlockBase>(scope);
         scope = scope->getScope())
      if (isa<DILexicalBlock>(scope) && scope->getFile() == at->getFile()) {
        auto &[first, last] = blocks.try_emplace(scope, position, position).first->second;
        first = std::min(first, position), last = std::max(last, position);
      }
  }

  json::Value describe(const Function &function, const DISubprogram *source) {
    std::vector<const DbgVariableRecord *> declared;
    for (const Instruction &instruction : instructions(function)) {
      if (const DILocation *at = instruction.getDebugLoc(); at && at->getLine())
        include(at);
      for (const DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
        if (record.isDbgDeclare() && record.getAddress())
          declared.push_back(&record);
    }
    // Arguments count from 1, and other variables have 0.
    stable_sort(declared, [](auto *a, auto *b) {
      return a->getVariable()->getArg() - 1 < b->getVariable()->getArg() - 1;
    });
    Array variables;
    for (const DbgVariableRecord *record : declared) {
      StringRef home = record->getAddress()->stripPointerCasts()->getName();
      ArrayRef<uint64_t> steps = operations(record->getExpression());
      if (steps.empty() || (steps.size() == 1 && steps[0] == DW_OP_deref))
        variables.push_back(describe(record->getVariable(), (steps.empty() ? "%" : "*") + home.str()));
    }
    for (auto [variable, home] : statics.lookup(source))
      variables.push_back(describe(variable, home.str()));

    StringRef name = source->getName();
    name.consume_front("__clang_ocl_kern_imp_");
    auto signature = source->getType()->getTypeArray();
    return Object{{"name", name},
                  {"location", location(source, {source->getLine(), 0})},
                  {"result", index(signature.size() ? signature[0] : nullptr)},
                  {"variables", std::move(variables)}};
  }

public:
  json::Value describe(const Module &module) {
    Array variables, described, names;
    Object functions;
    for (const GlobalVariable &global : module.globals()) {
      SmallVector<DIGlobalVariableExpression *> entries;
      global.getDebugInfo(entries);
      for (const DIGlobalVariableExpression *entry : entries) {
        const DIGlobalVariable *variable = entry->getVariable();
        // String literals have no name.
        if (variable->getName().empty() || !operations(entry->getExpression()).empty())
          continue;
        if (auto *scope = dyn_cast_if_present<DILocalScope>(variable->getScope()))
          statics[scope->getSubprogram()].emplace_back(variable, global.getName());
        else
          variables.push_back(describe(variable, global.getName().str()));
      }
    }
    for (const Function &function : module)
      if (!function.isDeclaration() && function.getSubprogram())
        functions[function.getName()] = describe(function, function.getSubprogram());
    // Describing a type may add others.
    while (described.size() < types.size())
      described.push_back(describe((types.begin() + described.size())->first));
    for (StringRef name : files.keys())
      names.push_back(name);
    Object info{{"types", std::move(described)},
                {"functions", std::move(functions)},
                {"variables", std::move(variables)}};
    return Object{{"files", std::move(names)}, {"info", std::move(info)}};
  }
};

} // namespace

// Calls `finish` once, with the text.
extern "C" void ferrocl_clang_describe(const Module *module, void *state,
                                       void (*finish)(void *state, const char *text, size_t size)) {
  std::string text;
  raw_string_ostream(text) << Describer().describe(*module);
  finish(state, text.data(), text.size());
}
