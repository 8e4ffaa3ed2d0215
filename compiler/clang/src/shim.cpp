// Runs clang from source text to LLVM IR, which libclang's C API cannot do.
//
// Nothing here touches the disk, the terminal or global state: files come from `Host::open`, and
// the module and the diagnostics go to `Host::finish`. The source is opened only once the prelude
// is parsed, so all that can happen before it exists. The structs mirror those of `shim.rs`
// and `extensions.rs`.

#include "consumers.h"

#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/ExternalSemaSource.h>
#include <clang/Sema/Lookup.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>

using namespace clang;
using namespace consumers;
namespace vfs = llvm::vfs;

namespace {

struct Entry {
  enum : uint32_t { Missing, Directory, File } kind;
  uint64_t identity[2];
  const char *text; // Followed by a NUL.
  size_t size;
};

struct Parameter {
  uint8_t base;
  uint8_t lanes;
  enum : uint8_t { Value, GlobalPointer, LocalPointer } passing;
  bool is_const;
};

using AddOverload = void (*)(void *lookup, const Parameter *signature, size_t count);

struct Host {
  void *state;
  Entry (*open)(void *state, const char *path, size_t size);
  void (*finish)(void *state, llvm::Module *, const char *log, size_t size, bool uses_time);
  void (*declare)(void *state, const char *name, size_t size, void *lookup, AddOverload);
  const char *source_name;
  uint64_t max_tokens;
  uint64_t tokens_per_byte;
  uint64_t max_depth;
  uint64_t max_parser_stack;
  bool track_locations;
  bool is_whole_program;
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
  const Host &host;

public:
  explicit HostFiles(const Host &host) : host(host) {}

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

// Our target has no registers, so clang would refuse assembly that names those of a real machine,
// even in a function that nothing calls. This makes each such constraint a general one.
class ConstraintMender {
  bool in_assembly = false;
  unsigned depth = 0;
  // The colons so far: outputs follow the first, inputs the second and clobbers the third.
  unsigned colons = 0;

  std::string mended(std::string literal) const {
    if (colons > 2)
      return literal == "\"memory\"" ? literal : "\"cc\"";
    for (char &letter : literal) {
      if (letter == '[')
        break;
      if (llvm::isAlpha(letter) && !StringRef("gimnX").contains(letter))
        letter = 'r';
    }
    return literal;
  }

public:
  void see(Preprocessor &preprocessor, Token &token) {
    if (token.is(tok::kw_asm))
      in_assembly = true, depth = colons = 0;
    else if (!in_assembly)
      return;
    else if (token.is(tok::l_paren))
      ++depth;
    else if (token.is(tok::r_paren))
      in_assembly = depth-- > 1;
    else if (depth == 1 && token.isOneOf(tok::colon, tok::coloncolon))
      colons += token.is(tok::colon) ? 1 : 2;
    else if (depth == 1 && colons > 0 && token.is(tok::string_literal))
      preprocessor.CreateString(mended(preprocessor.getSpelling(token)), token, token.getLocation(),
                                token.getLocation());
  }
};

// Programs enable the extensions whose macros they see, but clang warns of the pragma unless it knows
// the extension in that version of the language. This turns such a pragma into one with no effect.
class PragmaMender {
  // How many words of `OPENCL EXTENSION` have just been seen.
  unsigned matched = 0;

  static bool is_taken(const Preprocessor &preprocessor, StringRef extension) {
    OpenCLOptions options;
    options.addSupport(preprocessor.getTargetInfo().getSupportedOpenCLOpts(),
                       preprocessor.getLangOpts());
    return options.isWithPragma(extension) &&
           options.isSupported(extension, preprocessor.getLangOpts());
  }

public:
  void see(Preprocessor &preprocessor, Token &token) {
    const IdentifierInfo *name = token.is(tok::identifier) ? token.getIdentifierInfo() : nullptr;
    bool is_extension = matched == 2;
    StringRef word = name ? name->getName() : "";
    matched = word == "OPENCL" ? 1 : matched == 1 && word == "EXTENSION" ? 2 : 0;
    if (is_extension && name && name->hasMacroDefinition() &&
        name->getName().starts_with("cl_") && !is_taken(preprocessor, name->getName()))
      token.setIdentifierInfo(preprocessor.getIdentifierInfo("cl_khr_byte_addressable_store"));
  }
};

// Follows the preprocessor: lets the source in after the prelude, and ends the input at a limit.
class Watcher : public PPCallbacks {
  Preprocessor &preprocessor;
  SourceManager &sources;
  const Host &host;
  uintptr_t stack_top = uintptr_t(__builtin_frame_address(0));
  uint64_t tokens = 0;
  uint64_t max_tokens = host.max_tokens;
  llvm::DenseSet<const FileEntry *> entered;
  unsigned parsed = 0;
  // The operators so far in the expression at each open bracket, and their sum. Chains of binary
  // operators are parsed by a loop, yet give trees as deep as they are long.
  std::vector<uint64_t> chains{0};
  uint64_t depth = 0;
  bool stopped = false;
  ConstraintMender constraints;
  PragmaMender pragmas;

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

  void stop(SourceLocation where, StringRef why) {
    DiagnosticsEngine &diagnostics = preprocessor.getDiagnostics();
    unsigned fatal = diagnostics.getCustomDiagID(DiagnosticsEngine::Fatal, "%0");
    if (!std::exchange(stopped, true))
      diagnostics.Report(sources.getExpansionLoc(where), fatal) << why;
  }

  void count(const Token &token) {
    if (++tokens > max_tokens)
      stop(token.getLocation(), "the program has too many tokens once its macros are expanded");
  }

public:
  bool uses_time = false;

  Watcher(Preprocessor &preprocessor, const Host &host)
      : preprocessor(preprocessor), sources(preprocessor.getSourceManager()), host(host) {}

  // Sees every token, those in directives and in the arguments of macros too.
  void see(Token &token) {
    count(token);
    pragmas.see(preprocessor, token);
    if (std::exchange(parsed, preprocessor.getTokenCount()) != preprocessor.getTokenCount()) {
      follow(token);
      constraints.see(preprocessor, token);
      // The input ends in the empty file that stood in for the source.
      if (token.is(tok::eof))
        token.setLocation(sources.getLocForEndOfFile(sources.getMainFileID()));
    }
    intptr_t stack = stack_top - uintptr_t(__builtin_frame_address(0));
    if (depth > host.max_depth || stack > intptr_t(host.max_parser_stack))
      stop(token.getLocation(), "the program is nested too deeply");
    // clang has no other way to be stopped from outside.
    if (stopped && token.isNot(tok::eod)) {
      SourceLocation location = token.getLocation();
      token.startToken();
      token.setKind(tok::eof);
      token.setLocation(location);
    }
  }

  void MacroExpands(const Token &name, const MacroDefinition &definition, SourceRange,
                    const MacroArgs *) override {
    IdentifierInfo *identifier = name.getIdentifierInfo();
    if (definition.getMacroInfo() && definition.getMacroInfo()->isBuiltinMacro())
      uses_time |= identifier->isStr("__DATE__") || identifier->getName().starts_with("__TIME");
    count(name);
    // Macros can multiply without ever giving a token.
    if (stopped)
      identifier->setHasMacroDefinition(false);
  }

  void FileChanged(SourceLocation where, FileChangeReason reason, SrcMgr::CharacteristicKind,
                   FileID previous) override {
    const FileEntry *file = sources.getFileEntryForID(sources.getFileID(where));
    if (reason == EnterFile && file && entered.insert(file).second)
      max_tokens += host.tokens_per_byte * file->getSize();
    if (reason != ExitFile || previous != preprocessor.getPredefinesFileID())
      return;
    auto source = preprocessor.getFileManager().getOptionalFileRef(host.source_name);
    if (!source)
      return stop({}, "there is no source");
    preprocessor.markIncluded(*source);
    sources.setMainFileID(sources.createFileID(*source, {}, SrcMgr::C_User));
    preprocessor.EnterSourceFile(sources.getMainFileID(), nullptr, {});
  }
};

// Declares the functions of extensions when their names are looked up, as clang does with its own.
struct ExtensionFunctions : ExternalSemaSource {
  const Host &host;

  explicit ExtensionFunctions(const Host &host) : host(host) {}

  static QualType type_of(ASTContext &c, Parameter parameter) {
    QualType bases[] = {c.VoidTy,          c.CharTy,         c.UnsignedCharTy, c.ShortTy,
                        c.UnsignedShortTy, c.IntTy,          c.UnsignedIntTy,  c.LongTy,
                        c.UnsignedLongTy,  c.HalfTy,         c.FloatTy,        c.DoubleTy,
                        c.OCLEventTy,      c.OCLImage2dROTy, c.OCLImage2dWOTy, c.OCLImage2dRWTy};
    QualType type = bases[parameter.base];
    if (parameter.passing == Parameter::Value)
      return parameter.lanes > 1 ? c.getExtVectorType(type, parameter.lanes) : type;
    bool is_local = parameter.passing == Parameter::LocalPointer;
    type = c.getAddrSpaceQualType(type, is_local ? LangAS::opencl_local : LangAS::opencl_global);
    return c.getPointerType(parameter.is_const ? type.withConst() : type);
  }

  static void add(void *lookup, const Parameter *signature, size_t count) {
    auto &result = *static_cast<LookupResult *>(lookup);
    ASTContext &context = result.getSema().getASTContext();
    std::vector<QualType> types;
    for (size_t index = 1; index < count; ++index)
      types.push_back(type_of(context, signature[index]));
    FunctionProtoType::ExtProtoInfo convention(context.getTargetInfo().getDefaultCallingConv());
    auto *function = FunctionDecl::Create(
        context, context.getTranslationUnitDecl(), result.getNameLoc(), result.getNameLoc(),
        result.getLookupName(),
        context.getFunctionType(type_of(context, signature[0]), types, convention), nullptr,
        SC_Extern);
    std::vector<ParmVarDecl *> parameters;
    for (QualType type : types) {
      parameters.push_back(
          ParmVarDecl::Create(context, function, {}, {}, nullptr, type, nullptr, SC_None, nullptr));
      parameters.back()->setScopeInfo(0, parameters.size() - 1);
    }
    function->setParams(parameters);
    function->setImplicit();
    if (!context.getLangOpts().CPlusPlus)
      function->addAttr(OverloadableAttr::CreateImplicit(context));
    result.addDecl(function);
  }

  bool LookupUnqualified(LookupResult &result, Scope *) override {
    const IdentifierInfo *name = result.getLookupName().getAsIdentifierInfo();
    if (!name || result.getLookupKind() != Sema::LookupOrdinaryName || result.isForRedeclaration())
      return false;
    host.declare(host.state, name->getNameStart(), name->getLength(), &result, add);
    result.resolveKind();
    return !result.empty();
  }
};

struct Action : ASTFrontendAction {
  const Host &host;
  llvm::LLVMContext &context;
  std::string log;
  CodeGenerator *generator = nullptr;
  Watcher *watcher = nullptr;
  bool finished = false;

  Action(const Host &host, llvm::LLVMContext &context) : host(host), context(context) {}

  void finish(llvm::Module *module, bool uses_time) {
    if (!std::exchange(finished, true))
      host.finish(host.state, module, log.data(), log.size(), uses_time);
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef name) override {
    Preprocessor &preprocessor = compiler.getPreprocessor();
    watcher = new Watcher(preprocessor, host);
    preprocessor.addPPCallbacks(std::unique_ptr<Watcher>(watcher));
    preprocessor.setPreprocessToken(true);
    // The token is a variable of whoever asked for it.
    preprocessor.setTokenWatcher([this](const Token &token) {
      watcher->see(const_cast<Token &>(token));
    });
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<InlineKeeper>());
    if (compiler.getLangOpts().Blocks)
      consumers.push_back(std::make_unique<NullQueueMender>());
    consumers.push_back(CreateLLVMCodeGen(compiler, name, context));
    generator = static_cast<CodeGenerator *>(consumers.back().get());
    // C++ also calls functions without naming them.
    if (host.is_whole_program && !compiler.getLangOpts().CPlusPlus)
      return std::make_unique<UnusedFunctionFilter>(std::move(consumers));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  // Answers before clang takes its time to tear everything down.
  void EndSourceFileAction() override {
    bool failed = getCompilerInstance().getDiagnostics().hasErrorOccurred();
    std::unique_ptr<llvm::Module> module(failed ? nullptr : generator->ReleaseModule());
    if (module)
      note_loose_types(getCompilerInstance().getASTContext(), *module);
    finish(module.release(), watcher->uses_time);
  }
};

} // namespace

// Calls `Host::finish` once, with a module that the context owns, or with null after an error.
extern "C" void ferrocl_clang_compile(const Host *host, llvm::LLVMContext *context,
                                      const char *const *arguments, size_t count) {
  Action action(*host, *context);
  llvm::raw_string_ostream log(action.log);
  auto invocation = std::make_shared<CompilerInvocation>();
  DiagnosticOptions options;
  TextDiagnosticPrinter printer(log, options);
  DiagnosticsEngine diagnostics(llvm::makeIntrusiveRefCnt<DiagnosticIDs>(), options, &printer, false);
  if (CompilerInvocation::CreateFromArgs(*invocation, {arguments, count}, diagnostics)) {
    auto &inputs = invocation->getFrontendOpts().Inputs;
    inputs = {FrontendInputFile(llvm::MemoryBufferRef("", host->source_name), inputs[0].getKind())};
    if (host->track_locations)
      invocation->getCodeGenOpts().setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    CompilerInstance compiler(invocation);
    compiler.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFiles>(*host));
    log.enable_colors(compiler.getDiagnosticOpts().ShowColors);
    compiler.createDiagnostics(new TextDiagnosticPrinter(log, compiler.getDiagnosticOpts()));
    compiler.setExternalSemaSource(llvm::makeIntrusiveRefCnt<ExtensionFunctions>(*host));
    compiler.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
    compiler.ExecuteAction(action);
  }
  action.finish(nullptr, false);
}
