// Runs clang from source text to LLVM IR, which libclang's C API cannot do.
//
// Nothing here touches the disk, the terminal or global state: files come from `Host::open` and
// diagnostics go to `Host::log`. The structs mirror those of `shim.rs`.

#include <clang/AST/Attr.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

using namespace clang;
namespace vfs = llvm::vfs;

namespace {

struct Entry {
  enum : uint32_t { Missing, Directory, File } kind;
  uint64_t identity[2];
  const char *text; // Followed by a NUL.
  size_t size;
};

struct Host {
  void *state;
  Entry (*open)(void *state, const char *path, size_t size);
  void (*log)(void *state, const char *text, size_t size);
  uint64_t max_tokens;
  uint64_t max_depth;
  uint64_t max_parser_stack;
  bool track_locations;
  bool uses_time;
};

class HostFile : public vfs::File {
  vfs::Status known;
  StringRef text;

public:
  HostFile(vfs::Status known, StringRef text) : known(known), text(text) {}
  llvm::ErrorOr<vfs::Status> status() override { return known; }
  std::error_code close() override { return {}; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine &name, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(text, name.str());
  }
};

class HostFiles : public vfs::FileSystem {
  Host &host;

public:
  explicit HostFiles(Host &host) : host(host) {}

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override {
    using llvm::sys::fs::file_type;
    std::string name = path.str();
    Entry entry = host.open(host.state, name.data(), name.size());
    if (entry.kind == Entry::Missing)
      return std::make_error_code(std::errc::no_such_file_or_directory);
    auto type = entry.kind == Entry::File ? file_type::regular_file : file_type::directory_file;
    vfs::Status status(name, {entry.identity[0], entry.identity[1]}, {}, 0, 0, entry.size, type,
                       llvm::sys::fs::all_read);
    return std::unique_ptr<vfs::File>(new HostFile(status, {entry.text, entry.size}));
  }

  llvm::ErrorOr<vfs::Status> status(const Twine &path) override {
    auto file = openFileForRead(path);
    return file ? (*file)->status() : file.getError();
  }

  vfs::directory_iterator dir_begin(const Twine &, std::error_code &) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const Twine &) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return std::string(); }
};

void report_limit(DiagnosticsEngine &diagnostics, SourceLocation where, StringRef what) {
  diagnostics.Report(where, diagnostics.getCustomDiagID(DiagnosticsEngine::Fatal, "%0")) << what;
}

// Sees every token, those in the arguments of macros too, and ends the input at a limit.
class Limiter {
  Preprocessor &preprocessor;
  const Host &host;
  uintptr_t stack_top = uintptr_t(__builtin_frame_address(0));
  uint64_t tokens = 0;
  unsigned parsed = 0;
  // The operators so far in the expression at each open bracket, and their sum. Chains of binary
  // operators are parsed by a loop, yet give trees as deep as they are long.
  std::vector<uint64_t> chains{0};
  uint64_t depth = 0;
  bool stopped = false;

  void follow(const Token &token) {
    if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace)) {
      chains.push_back(0);
    } else if (token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace, tok::semi, tok::comma)) {
      depth -= std::exchange(chains.back(), 0);
      if (!token.isOneOf(tok::semi, tok::comma) && chains.size() > 1)
        chains.pop_back();
    } else if (tok::getPunctuatorSpelling(token.getKind())) {
      ++chains.back();
      ++depth;
    }
  }

public:
  Limiter(Preprocessor &preprocessor, const Host &host) : preprocessor(preprocessor), host(host) {}

  void operator()(const Token &token) {
    if (!stopped) {
      if (std::exchange(parsed, preprocessor.getTokenCount()) != preprocessor.getTokenCount())
        follow(token);
      bool deep = depth > host.max_depth ||
                  stack_top - uintptr_t(__builtin_frame_address(0)) + 65536 > host.max_parser_stack;
      if (!deep && ++tokens <= host.max_tokens)
        return;
      stopped = true;
      report_limit(preprocessor.getDiagnostics(),
                   preprocessor.getSourceManager().getExpansionLoc(token.getLocation()),
                   deep ? "the program is nested too deeply"
                        : "the program has too many tokens once its macros are expanded");
    }
    // The token is the caller's own variable; clang has no other way to stop from outside.
    auto &end = const_cast<Token &>(token);
    SourceLocation location = token.getLocation();
    end.startToken();
    end.setKind(tok::eof);
    end.setLocation(location);
  }
};

struct TimeWatcher : PPCallbacks {
  Host &host;
  explicit TimeWatcher(Host &host) : host(host) {}
  void MacroExpands(const Token &name, const MacroDefinition &definition, SourceRange,
                    const MacroArgs *) override {
    if (!definition.getMacroInfo() || !definition.getMacroInfo()->isBuiltinMacro())
      return;
    StringRef text = name.getIdentifierInfo()->getName();
    host.uses_time |= text == "__DATE__" || text.starts_with("__TIME");
  }
};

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

struct Action : ASTFrontendAction {
  Host &host;
  llvm::LLVMContext &context;
  CodeGenerator *generator = nullptr;
  std::unique_ptr<llvm::Module> module;

  Action(Host &host, llvm::LLVMContext &context) : host(host), context(context) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef name) override {
    Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<TimeWatcher>(host));
    preprocessor.setPreprocessToken(true);
    preprocessor.setTokenWatcher(Limiter(preprocessor, host));
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<InlineKeeper>());
    consumers.push_back(CreateLLVMCodeGen(compiler, name, context));
    generator = static_cast<CodeGenerator *>(consumers.back().get());
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    if (generator)
      module = std::unique_ptr<llvm::Module>(generator->ReleaseModule());
  }
};

} // namespace

// Returns null if there was an error. A NUL follows the source.
extern "C" llvm::Module *ferrocl_clang_compile(Host *host, llvm::LLVMContext *context,
                                               const char *const *arguments, size_t count,
                                               const char *source, size_t size) {
  std::string log;
  llvm::raw_string_ostream stream(log);
  auto invocation = std::make_shared<CompilerInvocation>();
  DiagnosticOptions options;
  TextDiagnosticPrinter printer(stream, options);
  DiagnosticsEngine diagnostics(DiagnosticIDs::create(), options, &printer, false);
  std::unique_ptr<llvm::Module> module;
  if (CompilerInvocation::CreateFromArgs(*invocation, {arguments, count}, diagnostics)) {
    llvm::MemoryBufferRef buffer({source, size}, "<source>");
    auto &inputs = invocation->getFrontendOpts().Inputs;
    inputs = {FrontendInputFile(buffer, inputs[0].getKind())};
    if (host->track_locations)
      invocation->getCodeGenOpts().setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    CompilerInstance compiler(invocation);
    compiler.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
    compiler.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFiles>(*host));
    compiler.createDiagnostics(new TextDiagnosticPrinter(stream, compiler.getDiagnosticOpts()));
    Action action(*host, *context);
    if (compiler.ExecuteAction(action))
      module = std::move(action.module);
  }
  host->log(host->state, log.data(), log.size());
  return module.release();
}
