// What sees a program's declarations between clang's parser and its code generator.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Module.h>

namespace consumers {

using namespace clang;

// Calls `visit` for each statement and expression of some declarations, without recursion.
inline void for_each_statement(DeclGroupRef group, llvm::function_ref<void(Stmt *)> visit) {
  std::vector<Decl *> declarations(group.begin(), group.end());
  std::vector<Stmt *> statements;
  for (size_t next = 0; next < declarations.size(); ++next) {
    Decl *declaration = declarations[next];
    if (auto *variable = dyn_cast<VarDecl>(declaration))
      statements.push_back(variable->getInit());
    else if (auto *scope = dyn_cast<DeclContext>(declaration))
      llvm::append_range(declarations, scope->noload_decls());
    statements.push_back(declaration->getBody());
  }
  while (!statements.empty()) {
    Stmt *statement = statements.back();
    statements.pop_back();
    if (!statement)
      continue;
    visit(statement);
    if (auto *block = dyn_cast<BlockExpr>(statement))
      statements.push_back(block->getBody());
    llvm::append_range(statements, statement->children());
  }
}

// C99 gives a plain `inline` function no body to call, but kernels are written as if it had one.
struct InlineKeeper : ASTConsumer {
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group) {
      auto *function = dyn_cast<FunctionDecl>(declaration);
      if (!function || !function->isInlined() || !function->doesThisDeclarationHaveABody())
        continue;
      if (function->hasAttr<DeviceKernelAttr>())
        function->setInlineSpecified(false);
      else if (function->isExternallyVisible())
        function->addAttr(WeakAttr::CreateImplicit(function->getASTContext()));
    }
    return true;
  }
};

// Clang takes a zero that meets a `queue_t` for a null pointer, and would crash in making code for it.
struct NullQueueMender : ASTConsumer {
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for_each_statement(group, [](Stmt *statement) {
      auto *cast = dyn_cast<CastExpr>(statement);
      if (cast && cast->getCastKind() == CK_NullToPointer && cast->getType()->isQueueT())
        cast->setCastKind(CK_ZeroToOCLOpaqueType);
    });
    return true;
  }
};

// Notes on each function the alignments, as a sum of powers of two, that the program's typedefs give
// up. Code with such a type looks like a careless cast, which the importer takes at its word.
inline void note_loose_types(const ASTContext &context, llvm::Module &module) {
  uint64_t waived = 0;
  for (const Type *type : context.getTypes()) {
    auto *name = dyn_cast<TypedefType>(type);
    if (!name || !name->getDecl()->hasAttr<AlignedAttr>() || type->isDependentType() ||
        type->isIncompleteType())
      continue;
    unsigned natural = context.getTypeAlign(type->getCanonicalTypeInternal());
    if (context.getTypeAlign(type) < natural)
      waived |= natural / 8;
  }
  if (waived)
    for (llvm::Function &function : module)
      function.addFnAttr("waived-alignments", std::to_string(waived));
}

// Keeps from its consumers the functions of a whole C program that no kernel reaches. Programs often
// include a library that is far larger than they are, and clang would make code for all of it.
class UnusedFunctionFilter : public MultiplexConsumer {
  // The functions that nothing has named yet.
  llvm::StringMap<std::vector<FunctionDecl *>> held;
  std::vector<StringRef> named;

  void pass_on(DeclGroupRef group) {
    for (Decl *declaration : group) {
      if (auto *alias = declaration->getAttr<AliasAttr>())
        named.push_back(alias->getAliasee());
    }
    for_each_statement(group, [this](Stmt *statement) { note_names(statement); });
    MultiplexConsumer::HandleTopLevelDecl(group);
  }

  void note_names(Stmt *statement) {
    auto *reference = dyn_cast<DeclRefExpr>(statement);
    if (reference && isa<FunctionDecl>(reference->getDecl())) {
      auto *label = reference->getDecl()->getAttr<AsmLabelAttr>();
      named.push_back(label ? label->getLabel() : reference->getDecl()->getName());
    }
  }

public:
  using MultiplexConsumer::MultiplexConsumer;

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    auto *function = group.isSingleDecl() ? dyn_cast<FunctionDecl>(group.getSingleDecl()) : nullptr;
    if (function && function->doesThisDeclarationHaveABody() &&
        !function->hasAttr<DeviceKernelAttr>() && !function->hasAttr<AsmLabelAttr>() &&
        !function->hasAttr<ConstructorAttr>())
      held[function->getName()].push_back(function);
    else
      pass_on(group);
    return true;
  }

  void HandleTranslationUnit(ASTContext &context) override {
    for (size_t next = 0; next < named.size(); ++next) {
      for (FunctionDecl *function : std::exchange(held[named[next]], {}))
        pass_on(DeclGroupRef(function));
    }
    MultiplexConsumer::HandleTranslationUnit(context);
  }
};

} // namespace consumers
