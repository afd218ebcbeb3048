// scripts/install-packages on laid-out systems, whose package tools only write down what they are asked.

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Packages : public ::testing::Test {
protected:
    Packages() {
        tool("id", "echo 0");
        tool("uname", "echo 6.8.0-1021-azure");
        tool("dpkg-query", R"(grep -qxF "$3" installed && echo installed)");
        tool("apt-cache", R"(grep -qxF "$2" offered)");
        tool("systemctl", R"(echo "systemctl $*" >>log)");
        tool("update-rc.d", R"(echo "update-rc.d $*" >>log)");
        tool("apt-get", R"([ $1 = install ] || exit 0
            echo "apt-get $* " >>log
            printf '%s\n' "$@" | sed -E 's/^(nginx|postgresql)$/&-common/' >>installed
            system/usr/sbin/policy-rc.d ssh start && echo 'services started' >>log || true)");
        for (const char* empty : {"installed", "offered", "system/usr/sbin/init"}) workspace.write(empty, "");
    }

    void tool(const std::string& name, const std::string& script) const {
        workspace.write("bin/" + name, "#!/bin/sh\n" + script + "\n");
    }

    /// What was done for the tests' packages, on a system with this os-release.
    [[nodiscard]] std::string install_on(const std::string& release) const {
        workspace.write("system/etc/os-release", release);
        workspace.write("log", "");
        workspace.must(
            "chmod +x bin/*; PATH=$PWD/bin:$PATH LAYERBENCH_INSTALL=1 LAYERBENCH_SYSTEM_ROOT=$PWD/system " +
            shell_quote(source_file("scripts/install-packages").string()) + " build test");
        return workspace.read("log");
    }

    const Workspace workspace;
};

TEST_F(Packages, UbuntuGetsItsKernelsPerfAndNoSnap) {
    const std::string ubuntu = "ID=ubuntu\nVERSION_CODENAME=noble\n";
    EXPECT_THAT(install_on(ubuntu), ::testing::AllOf(HasSubstr(" libboost-dev "), Not(HasSubstr("chromium")),
                                                     Not(HasSubstr("linux-"))));
    workspace.write("offered", "linux-tools-6.8.0-1021-azure\n");
    EXPECT_THAT(install_on(ubuntu), HasSubstr(" linux-tools-6.8.0-1021-azure "));
}

TEST_F(Packages, EachDebianGetsARecentBoost) {
    EXPECT_THAT(install_on("ID=debian\nVERSION_CODENAME=trixie\n"),
                ::testing::AllOf(HasSubstr(" libboost-dev "), HasSubstr(" linux-perf chromium ")));
    EXPECT_THAT(install_on("ID=debian\nVERSION_CODENAME=bookworm\n"), HasSubstr(" libboost1.81-dev "));
    EXPECT_THAT(workspace.read("log"), HasSubstr(" libboost-url1.81-dev "));
    workspace.write("installed", "libboost1.83-dev\n");
    EXPECT_THAT(install_on("ID=debian\nVERSION_CODENAME=bookworm\n"), HasSubstr(" libboost-url1.83-dev "));
}

TEST_F(Packages, NoNewServiceIsLeftOnAndTheUsersOwnAreLeftAlone) {
    workspace.write("system/run/systemd/system/x", "");
    workspace.write("system/lib/systemd/system/ssh.socket", "");
    workspace.write("system/usr/lib/postgresql/17/bin/initdb", "");
    workspace.write("installed", "postgresql-common\n");
    workspace.write("system/etc/systemd/system/prometheus.service", "");
    const std::string log = install_on("ID=debian\n");
    for (const std::string unit : {"ssh.socket", "ssh.service", "nginx.service"})
        EXPECT_THAT(log, HasSubstr("disable --now " + unit));
    EXPECT_THAT(log, ::testing::AllOf(Not(HasSubstr("services started")), Not(HasSubstr("postgresql")),
                                      Not(HasSubstr("prometheus.service"))));
    EXPECT_FALSE(fs::exists(workspace.path() / "system/usr/sbin/policy-rc.d"));
}

}  // namespace
}  // namespace layerbench::testing
