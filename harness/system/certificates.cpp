#include "harness/system/certificates.hpp"

#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>

#include "base/openssl.hpp"

namespace layerbench {
namespace {

/// Zero for another type.
std::size_t rsa_bits(const std::string& type) {
    std::size_t bits = 0;
    const char* end = type.data() + type.size();
    const bool is_rsa = type.starts_with("rsa-") && std::from_chars(type.data() + 4, end, bits).ptr == end;
    return is_rsa && bits >= 2048 && bits <= 8192 ? bits : 0;
}

void require_made(bool made) {
    if (!made) throw std::runtime_error{"cannot make a certificate: " + take_openssl_error()};
}

EVP_PKEY* new_key(std::string type) {
    if (const std::size_t bits = rsa_bits(type); bits > 0)
        return ::EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits);
    std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::toupper(c); });
    return type.starts_with("P-") ? ::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", type.data())
                                  : ::EVP_PKEY_Q_keygen(nullptr, nullptr, type.c_str());
}

template <typename Write>
std::string as_pem(Write write) {
    const std::unique_ptr<BIO, decltype(&::BIO_free)> memory{::BIO_new(::BIO_s_mem()), ::BIO_free};
    require_made(memory && write(memory.get()) == 1);
    char* text = nullptr;
    const long size = ::BIO_get_mem_data(memory.get(), &text);
    return {text, text + size};
}

KeyPair make_key_pair(const std::string& type) {
    constexpr long day = 24L * 3600;
    const std::unique_ptr<EVP_PKEY, decltype(&::EVP_PKEY_free)> key{new_key(type), ::EVP_PKEY_free};
    const std::unique_ptr<X509, decltype(&::X509_free)> owned{::X509_new(), ::X509_free};
    X509* certificate = owned.get();
    require_made(key && owned);
    ::X509_set_version(certificate, X509_VERSION_3);
    ::ASN1_INTEGER_set(::X509_get_serialNumber(certificate), 1);
    ::X509_gmtime_adj(::X509_getm_notBefore(certificate), -day);
    ::X509_gmtime_adj(::X509_getm_notAfter(certificate), 7 * day);
    X509_NAME* name = ::X509_get_subject_name(certificate);
    ::X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
    ::X509_set_issuer_name(certificate, name);
    X509_EXTENSION* names =
        ::X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1");
    ::X509_add_ext(certificate, names, -1);
    ::X509_EXTENSION_free(names);
    ::X509_set_pubkey(certificate, key.get());
    require_made(::X509_sign(certificate, key.get(), type.starts_with("ed") ? nullptr : ::EVP_sha256()) > 0);
    return {as_pem([&](BIO* to) { return ::PEM_write_bio_X509(to, certificate); }), as_pem([&](BIO* to) {
                return ::PEM_write_bio_PrivateKey(to, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
}

}  // namespace

bool is_key_type(const std::string& type) {
    static const std::set<std::string> named{"p-256", "p-384", "p-521", "ed25519", "ed448"};
    return named.contains(type) || rsa_bits(type) > 0;
}

const KeyPair& throwaway_pair(const std::string& type) {
    static std::map<std::string, KeyPair> made;
    if (!made.contains(type)) made[type] = make_key_pair(type);
    return made.at(type);
}

}  // namespace layerbench
