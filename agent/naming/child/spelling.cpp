#include "naming/child/spelling.h"

// Or libiberty declares a basename that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <libiberty/demangle.h>

#include <algorithm>
#include <cctype>
#include <csetjmp>
#include <vector>

#include "naming/wire.h"

namespace lw::naming {
namespace {

constexpr std::string_view kLambda = "{lambda}";

// Back-references let a short symbol expand to gigabytes, and only a jump stops the demanglers.
// These two keep their state on the stack.
struct Output {
  std::string text;
  std::jmp_buf full;
};

bool demangle_into(Output& output, const char* symbol) {
  const auto append = [](const char* part, size_t size, void* opaque) {
    auto& into = *static_cast<Output*>(opaque);
    into.text.append(part, size);
    if (into.text.size() > kMaxText) std::longjmp(into.full, 1);
  };
  if (setjmp(output.full) != 0) return true;
  // Rust's older symbols are valid C++ symbols too.
  if (::rust_demangle_callback(symbol, 0, append, &output) != 0) return true;
  output.text.clear();
  return ::cplus_demangle_v3_callback(symbol, 0, append, &output) != 0;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// The length of the first of the parts that "::" separates.
size_t scope_length(std::string_view name) {
  const bool brackets = name.starts_with("operator<") || name.starts_with("operator>") ||
                        name.starts_with("operator->");
  int nesting = 0;
  for (size_t at = brackets ? name.find_first_not_of("<>-=", 8) : 0; at < name.size(); ++at) {
    if (nesting == 0 && name.substr(at, 2) == "::") return at;
    nesting += has("<({", name.substr(at, 1)) - has(">)}", name.substr(at, 1));
  }
  return name.size();
}

std::string tidied_scope(std::string_view scope) {
  if (scope.starts_with("{lambda") || scope.starts_with("<lambda") || scope.starts_with("$_")) {
    return std::string(kLambda);
  }
  const size_t open = scope.find_first_of("<(");
  if (open == std::string_view::npos || scope.starts_with("operator")) return std::string(scope);
  std::string name(scope.substr(0, open));
  if (scope[open] == '(') return name;
  size_t end = open;
  for (int nesting = 0; end < scope.size() && (end == open || nesting > 0); ++end) {
    nesting += (scope[end] == '<') - (scope[end] == '>');
  }
  const std::string_view arguments = scope.substr(open, end - open);
  const bool unreadable = has(arguments, "lambda") || has(arguments, "$_");
  return name.append(unreadable ? "<...>" : arguments);
}

}  // namespace

std::string_view language_of_symbol(std::string_view symbol) {
  constexpr size_t kHashSize = 20;  // "17h", 16 digits and "E"
  if (symbol.starts_with("_R") && symbol.size() > 2 && std::isupper(symbol[2] & 0x7f))
    return "rust";
  if (!symbol.starts_with("_Z")) return {};
  symbol = symbol.substr(0, symbol.find(".llvm."));
  return symbol.size() > kHashSize && symbol.substr(symbol.size() - kHashSize).starts_with("17h")
             ? "rust"
             : "c++";
}

std::string demangled(std::string_view symbol) {
  std::string name(without_clone_suffix(symbol.substr(0, 16 * kMaxText)));
  Output output;
  const bool mangled = !language_of_symbol(name).empty() && demangle_into(output, name.c_str());
  return mangled ? output.text : name;
}

std::string tidied(std::string_view name) {
  const std::string plain =
      absl::StrReplaceAll({name.data(), name.size()}, {{"(anonymous namespace)::", ""},
                                                       {"[abi:cxx11]", ""},
                                                       {"non-virtual thunk to ", ""},
                                                       {"virtual thunk to ", ""}});
  std::vector<std::string> scopes;
  for (std::string_view rest = plain; !rest.empty();) {
    const std::string_view scope = rest.substr(0, scope_length(rest));
    rest.remove_prefix(std::min(rest.size(), scope.size() + 2));
    // A lambda's body, and the function that stands in for it as a pointer.
    const bool body = scope.starts_with("operator()") || scope.starts_with("_FUN") ||
                      scope.starts_with("__invoke");
    if (!body || scopes.empty() || scopes.back() != kLambda) scopes.push_back(tidied_scope(scope));
  }
  return absl::StrJoin(scopes, "::");
}

bool is_parallel_region(std::string_view symbol) {
  return has(symbol, "._omp_fn.") || has(symbol, ".omp_outlined");
}

std::string function_of_symbol(std::string_view symbol) {
  if (is_parallel_region(symbol)) {
    symbol = symbol.substr(0, symbol.find('.'));
    if (symbol.empty()) return "{omp region}";
  }
  const std::string name = demangled(symbol);
  return language_of_symbol(symbol) == "c++" ? tidied(name) : name;
}

}  // namespace lw::naming
