// TLS, against OpenSSL's own server side and with no socket.

#include "loadgen/tls.hpp"

#include <gmock/gmock.h>
#include <openssl/ssl.h>

#include "harness/system/certificates.hpp"
#include "harness/system/files.hpp"

namespace layerbench::loadgen {
namespace {

class Handshakes : public ::testing::Test {
protected:
    void SetUp() override {
        ::SSL_CTX_use_certificate_chain_file(context.get(), certificate.path().c_str());
        ::SSL_CTX_use_PrivateKey_file(context.get(), key.path().c_str(), SSL_FILETYPE_PEM);
    }

    /// Returns what the client made of two records from the server, which come in pieces of this size.
    std::pair<std::string, unsigned> talk(TlsSession& session, std::size_t piece_size = 100'000) const {
        const std::unique_ptr<SSL, void (*)(SSL*)> server{::SSL_new(context.get()), ::SSL_free};
        BIO* in = ::BIO_new(::BIO_s_mem());
        BIO* out = ::BIO_new(::BIO_s_mem());
        ::SSL_set_bio(server.get(), in, out);
        std::pair<std::string, unsigned> heard;
        std::vector<char> room(piece_size + TlsSession::largest_record);
        for (int round = 0; round < 2; ++round) {
            ::BIO_write(in, session.output().data(), static_cast<int>(session.output().size()));
            session.mark_sent(session.output().size());
            if (::SSL_accept(server.get()) == 1) {
                ::SSL_write(server.get(), "head", 4);
                ::SSL_write(server.get(), "body", 4);
            }
            std::string piece(piece_size, '\0');
            for (std::size_t size = 0; ::BIO_read_ex(out, piece.data(), piece.size(), &size) == 1;) {
                const auto decrypted = session.decrypt({piece.data(), size}, room);
                heard.first += decrypted.plain;
                heard.second += decrypted.records;
            }
        }
        return heard;
    }

    const MemoryFile certificate{throwaway_pair("p-384").certificate};
    const MemoryFile key{throwaway_pair("p-384").key};
    const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context{::SSL_CTX_new(::TLS_server_method()),
                                                               ::SSL_CTX_free};
    TlsTicket ticket;
};

TEST_F(Handshakes, RecordsAreCountedHoweverTheirBytesAreSplit) {
    const TlsClient client{{.tls = TlsSettings{}}};
    for (const std::size_t piece_size : {1, 7, 100'000}) {
        TlsSession session{client, ticket};
        EXPECT_EQ(talk(session, piece_size), (std::pair<std::string, unsigned>{"headbody", 2}));
        EXPECT_EQ(session.terms().version, "TLSv1.3");
        EXPECT_EQ(session.terms().key, "P-384");
        EXPECT_FALSE(session.was_resumed());
    }
}

TEST_F(Handshakes, WithResumptionEveryConnectionButTheFirstResumes) {
    const TlsClient client{{.tls = TlsSettings{.resumption = true}}};
    for (const bool is_resumed : {false, true, true}) {
        TlsSession session{client, ticket};
        talk(session);
        EXPECT_EQ(session.was_resumed(), is_resumed);
    }
}

TEST_F(Handshakes, ACaFileHasTheCertificateAndItsNameChecked) {
    const MemoryFile other{throwaway_pair("p-256").certificate};
    const auto error_with = [&](const MemoryFile& ca, const std::string& name) {
        const TlsClient client{{.tls = TlsSettings{.sni = name, .ca_file = ca.path()}}};
        TlsSession session{client, ticket};
        talk(session);
        return session.error();
    };
    EXPECT_EQ(error_with(certificate, "localhost"), "");
    EXPECT_THAT(error_with(certificate, "shop.test"), ::testing::HasSubstr("hostname mismatch"));
    EXPECT_THAT(error_with(other, "localhost"), ::testing::HasSubstr("certificate verify failed"));
}

}  // namespace
}  // namespace layerbench::loadgen
