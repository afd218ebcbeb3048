// Files that nginx and Chromium have just written are imported, and the profiles are run.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/running_server.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

class Import : public ::testing::Test {
protected:
    /// nginx answers every path, keeps a log, and stores what is put under /saved.
    void SetUp() override {
        fs::copy(source_file("tests/data/nginx.toml"), workspace.path() / "layerbench.toml");
        const std::string plain = *try_read(source_file("tests/data/nginx.conf.in"));
        workspace.write("nginx.conf.in", plain);
        workspace.write(
            "recording.conf.in",
            "user root;\n" +
                replace_all(plain, "location / {",
                            "access_log {dir}/access.log; default_type text/html;"
                            "location /saved { root {dir}; dav_methods PUT; create_full_put_path on; }"
                            "location / {"));
        nginx.emplace(fmt::format(
            R"(cd {} && sed "s|{{dir}}|$PWD|g; s|{{port}}|$PORT|" */recording.conf.in >nginx.conf && )"
            R"(exec /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf")",
            shell_quote(workspace.root().string())));
    }

    [[nodiscard]] Outcome import_and_run(const std::string& file) const {
        Outcome imported = workspace.shell("layerbench import " + file + " --output traffic.toml");
        EXPECT_EQ(imported.exit, 0) << imported;
        const Outcome run = workspace.layerbench(
            "sweep --profile traffic.toml --over connections=4 --duration 300ms --repeats 1");
        EXPECT_EQ(run.exit, 0) << run << workspace.read("traffic.toml");
        return imported;
    }

    Workspace workspace;
    std::optional<RunningServer> nginx;
};

TEST_F(Import, ALogOfNginxRunsAndNoFileIsOverwritten) {
    for (int id = 1; id <= 40; ++id) ask(nginx->endpoint, get(fmt::format("/items/{}", id)));
    ask(nginx->endpoint, get("/search?q=\"thé\"", "User-Agent: a \"quoted\" one\r\n"));
    ask(nginx->endpoint, post("/orders", "{}"));
    ask(nginx->endpoint, "\x16\x03\x01 junk\r\n\r\n");
    nginx.reset();
    EXPECT_THAT(import_and_run("../access.log").err, HasSubstr("1 request with POST"));
    const std::string profile = workspace.read("traffic.toml");
    EXPECT_THAT(profile, HasSubstr("path = \"/items/{item_id}\"\nweight = 40"));
    EXPECT_THAT(profile, HasSubstr(R"(/search?q=\"th%C3%A9\")"));

    EXPECT_EQ(workspace.shell("echo /other | layerbench import - --output traffic.toml").exit, 2);
    EXPECT_EQ(workspace.read("traffic.toml"), profile);
}

TEST_F(Import, AHarFileOfChromiumRunsWithoutItsSecrets) {
    if (!has_chromium()) GTEST_SKIP() << "there is no chromium, or only a snap";
    {
        const Process chromium{workspace.launch(fmt::format(
            "HOME=$PWD exec chromium --headless --disable-gpu --no-sandbox --disable-quic --no-first-run "
            "--disable-sync --disable-background-networking --disable-component-update "
            "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --no-proxy-server "
            "--user-data-dir=profile "
            "--remote-debugging-port=0 --auto-open-devtools-for-tabs --load-extension={} "
            "http://127.0.0.1:{}/",
            shell_quote(source_file("tests/data/recorder").string()), nginx->endpoint.port))};
        const auto is_saved = [&] { return fs::exists(workspace.root() / "saved/shop.har"); };
        ASSERT_TRUE(eventually(is_saved) || eventually(is_saved) || eventually(is_saved));
    }
    workspace.environment["TOKEN"] = workspace.environment["COOKIE"] = "mine";
    EXPECT_THAT(import_and_run("../saved/shop.har").err, HasSubstr("Export COOKIE"));
    const std::string profile = workspace.read("traffic.toml");
    for (const char* kept :
         {"/items/{item_id}", "Bearer ${TOKEN}", R"({"item": 7})", "/search?q=th%C3%A9%20vert"})
        EXPECT_THAT(profile, HasSubstr(kept));
    for (const char* dropped : {"hunter2", "127.0.0.1", "Content-Length"})
        EXPECT_THAT(profile, Not(HasSubstr(dropped)));
}

}  // namespace
}  // namespace layerbench::testing
