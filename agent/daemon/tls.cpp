#include "daemon/tls.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "sys/files.h"

namespace lw {
namespace {

using Words = std::vector<std::string>;
using Choice = std::pair<const char*, int>;

constexpr std::string_view kKeys[] = {
    "cert_file",      "cert",          "key_file",          "key",
    "client_ca_file", "client_ca",     "client_auth_type",  "min_version",
    "max_version",    "cipher_suites", "curve_preferences", "prefer_server_cipher_suites"};
constexpr Choice kVersions[] = {{"TLS10", TLS1_VERSION},
                                {"TLS11", TLS1_1_VERSION},
                                {"TLS12", TLS1_2_VERSION},
                                {"TLS13", TLS1_3_VERSION}};
constexpr Choice kCurves[] = {{"CurveP256", NID_X9_62_prime256v1},
                              {"CurveP384", NID_secp384r1},
                              {"CurveP521", NID_secp521r1},
                              {"X25519", NID_X25519}};
constexpr int kRequired = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
constexpr int kUnchecked = 1 << 16;
constexpr Choice kClientChecks[] = {{"NoClientCert", SSL_VERIFY_NONE},
                                    {"RequestClientCert", SSL_VERIFY_PEER | kUnchecked},
                                    {"RequireAnyClientCert", kRequired | kUnchecked},
                                    {"VerifyClientCertIfGiven", SSL_VERIFY_PEER},
                                    {"RequireAndVerifyClientCert", kRequired}};

Result<int> choose(const std::string& word, std::span<const Choice> choices) {
  Words names;
  for (const auto& [name, value] : choices) {
    if (absl::EqualsIgnoreCase(word, name)) return value;
    names.emplace_back(name);
  }
  return Error{fmt::format("\"{}\" is not one of {}", word, fmt::join(names, ", "))};
}

Result<> check(long succeeded, const std::string& what) {
  const char* reason = ::ERR_reason_error_string(::ERR_peek_last_error());
  ::ERR_clear_error();
  if (succeeded > 0) return {};
  return Error{reason ? fmt::format("{} ({})", what, reason) : what};
}

// Else OpenSSL would ask at the terminal.
int no_passphrase(char* /*to*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

class Builder {
 public:
  Builder() {
    SSL_CTX_set_min_proto_version(tls(), TLS1_2_VERSION);
    SSL_CTX_set_options(tls(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls(), 0);
    SSL_CTX_set_mode(tls(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  }

  Result<> take(const std::string& key, const Words& values) {
    if (key == "cipher_suites") return take_ciphers(values);
    if (key == "curve_preferences") {
      std::vector<int> curves;
      for (const std::string& name : values) curves.push_back(LW_TRY(choose(name, kCurves)));
      return check(SSL_CTX_set1_groups(tls(), curves.data(), curves.size()), "bad curves");
    }
    if (key == "client_auth_type") {
      client_check_ = LW_TRY(choose(values[0], kClientChecks));
    } else if (key.ends_with("_version")) {
      const int version = LW_TRY(choose(values[0], kVersions));
      key == "min_version" ? SSL_CTX_set_min_proto_version(tls(), version)
                           : SSL_CTX_set_max_proto_version(tls(), version);
    } else {
      return take_pem(key, values[0]);
    }
    return {};
  }

  Result<TlsContext> finish() {
    if (!has_key_ || !has_certificate_) return Error{"TLS takes both cert_file and key_file"};
    LW_TRY(check(::SSL_CTX_check_private_key(tls()), "the key is not that of the certificate"));
    if (has_authority_ != (client_check_ && !(client_check_ & kUnchecked))) {
      return Error{"client_ca_file and a client_auth_type that verifies take each other",
                   "Give both, with RequireAndVerifyClientCert, or neither"};
    }
    const SSL_verify_cb accept_any = [](int, X509_STORE_CTX*) { return 1; };
    ::SSL_CTX_set_verify(tls(), client_check_ & ~kUnchecked,
                         client_check_ & kUnchecked ? accept_any : nullptr);
    return context_;
  }

  [[nodiscard]] SSL_CTX* tls() const { return context_.get(); }

 private:
  // Those of TLS 1.3 cannot be chosen, as in Prometheus.
  [[nodiscard]] Result<> take_ciphers(const Words& standard_names) const {
    Words names;
    for (const std::string& name : standard_names) {
      names.emplace_back(::OPENSSL_cipher_name(name.c_str()));
      if (names.back() == "(NONE)") return Error{"there is no cipher suite " + name};
    }
    std::erase_if(names, [](const std::string& name) { return name.starts_with("TLS_"); });
    if (names.empty()) return {};
    return check(::SSL_CTX_set_cipher_list(tls(), fmt::format("{}", fmt::join(names, ":")).c_str()),
                 "none of the cipher suites can be used");
  }

  Result<> take_pem(const std::string& key, const std::string& text) {
    const std::unique_ptr<BIO, int (*)(BIO*)> input(
        ::BIO_new_mem_buf(text.data(), int(text.size())), ::BIO_free);
    if (key.starts_with("key")) {
      const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> secret(
          ::PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr), ::EVP_PKEY_free);
      has_key_ = true;
      LW_TRY(check(secret != nullptr, key + " holds no unencrypted key in PEM form"));
      return check(::SSL_CTX_use_PrivateKey(tls(), secret.get()),
                   "the key is not that of the certificate");
    }
    const bool is_authority = key.starts_with("client_ca");
    size_t count = 0;
    while (const std::unique_ptr<X509, void (*)(X509*)> one{
        ::PEM_read_bio_X509(input.get(), nullptr, no_passphrase, nullptr), ::X509_free}) {
      const long taken = is_authority
                             ? ::X509_STORE_add_cert(::SSL_CTX_get_cert_store(tls()), one.get())
                         : count ? SSL_CTX_add1_chain_cert(tls(), one.get())
                                 : ::SSL_CTX_use_certificate(tls(), one.get());
      LW_TRY(check(taken, "a certificate of " + key + " cannot be used"));
      ++count;
    }
    (is_authority ? has_authority_ : has_certificate_) = true;
    return check(long(count), key + " holds no certificate in PEM form");
  }

  TlsContext context_{::SSL_CTX_new(::TLS_server_method()), ::SSL_CTX_free};
  int client_check_ = SSL_VERIFY_NONE;
  bool has_key_ = false;
  bool has_certificate_ = false;
  bool has_authority_ = false;
};

}  // namespace

Result<TlsContext> tls_context(const YamlFile& file, const YamlFile::Entry& section,
                               const std::function<std::string(const std::string&)>& locate) {
  std::vector<YamlFile::Entry> entries = LW_TRY(file.entries_of(*section.value, kKeys));
  std::erase_if(entries, [](const YamlFile::Entry& entry) { return entry.value->IsNull(); });
  if (entries.empty()) return TlsContext();
  // So that a key which is not the certificate's is told as such.
  std::ranges::stable_partition(entries,
                                [](const auto& entry) { return entry.key.starts_with("cert"); });
  Builder builder;
  for (const YamlFile::Entry& entry : entries) {
    if (entry.key == "prefer_server_cipher_suites") {
      if (LW_TRY(file.truth_of(entry)))
        SSL_CTX_set_options(builder.tls(), SSL_OP_CIPHER_SERVER_PREFERENCE);
      continue;
    }
    Words values = LW_TRY(file.values_of(entry, entry.key.ends_with('s')));
    if (values.empty() || values[0].empty()) continue;
    if (entry.key.ends_with("_file")) {
      Result<std::string> text = read_settings(locate(values[0]), 1 << 20);
      if (!text) return file.at(entry.mark, text.error());
      values[0] = std::move(*text);
    }
    if (const Result<> taken = builder.take(entry.key, values); !taken)
      return file.at(entry.mark, taken.error());
  }
  Result<TlsContext> context = builder.finish();
  return context ? context : file.at(section.mark, context.error());
}

}  // namespace lw
