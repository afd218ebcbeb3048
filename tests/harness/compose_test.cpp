#include "harness/config/compose.hpp"

#include <gmock/gmock.h>

#include "harness/config/own_rungs.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

/// One project, as Compose 1 and Compose 2 print it.
constexpr std::array printed_projects{R"(
services:
  shop:
    build: {context: /src/shop, dockerfile: prod.Dockerfile, args: {LEVEL: '2'}}
    command: sh -c "echo 'a  b' \"$$HOME\""
    cpus: 0.5
    depends_on: [db]
    environment: {URL: 'postgres://db/shop?x=1', UNSET: null}
    ports: ['53:53/udp', '127.0.0.1:80:8080/tcp']
  db:
    image: postgres:15
    healthcheck: {test: pg_isready}
    volumes: ['data:/var/lib/data:rw', '/src/init:/init:ro', '/src/logs:/logs:rw']
  admin: {image: adminer}
)",
                                      R"(
services:
  shop:
    build: {context: /src/shop, dockerfile: prod.Dockerfile, args: {LEVEL: "2"}}
    command: [sh, -c, "echo 'a  b' \"$$HOME\""]
    depends_on: {db: {condition: service_started, required: true}}
    deploy: {resources: {limits: {cpus: 0.5}}}
    environment: {URL: 'postgres://db/shop?x=1', UNSET: null}
    networks: {default: null}
    ports: [{target: 53, protocol: udp}, {target: 8080, published: "80", protocol: tcp}]
  db:
    image: postgres:15
    healthcheck: {test: [CMD-SHELL, pg_isready]}
    volumes:
      - {type: volume, source: data, target: /var/lib/data}
      - {type: bind, source: /src/init, target: /init, read_only: true}
      - {type: bind, source: /src/logs, target: /logs}
  admin: {image: adminer}
)"};

TEST(Compose, EitherVersionGivesTheServiceAndOnlyWhatItNeeds) {
    using ::testing::ElementsAre;
    for (const char* project : printed_projects) {
        ServerSpec server{.service = "shop"};
        std::map<std::string, DependencySpec> dependencies;
        use_services(project, server, dependencies);
        const Service& shop = server.image.service;
        EXPECT_THAT(shop.build,
                    ElementsAre("--file=/src/shop/prod.Dockerfile", "--build-arg=LEVEL=2", "/src/shop"));
        EXPECT_THAT(shop.command, ElementsAre("sh", "-c", R"(echo 'a  b' "$HOME")"));
        EXPECT_THAT(shop.options, ElementsAre("--cpus=0.5"));
        EXPECT_THAT(shop.ports, ElementsAre(8080));
        EXPECT_EQ(shop.environment, (Environment{{"URL", "postgres://db/shop?x=1"}}));

        ASSERT_THAT(dependencies, ElementsAre(::testing::Key("db")));
        const Service& db = dependencies.at("db").image.service;
        EXPECT_THAT(db.health, ElementsAre("/bin/sh", "-c", "pg_isready"));
        EXPECT_THAT(db.volumes,
                    ElementsAre(Volume{"data", "/var/lib/data"}, Volume{"/src/init", "/init", true},
                                Volume{"/src/logs", "/logs"}));
        EXPECT_TRUE(dependencies.at("db").is_for_one_side());
    }
}

TEST(Compose, TheProfilesOwnDependencyStaysAndAServiceMustBeNamed) {
    ServerSpec server{.service = "shop"};
    std::map<std::string, DependencySpec> dependencies{{"db", {.command = "./start-db"}}};
    use_services(printed_projects[0], server, dependencies);
    EXPECT_FALSE(dependencies.at("db").is_image());
    server.service.clear();
    EXPECT_THAT(refusal_of([&] { use_services(printed_projects[0], server, dependencies); }),
                HasSubstr("--service"));
}

TEST(Compose, ThePasswordsOfAServiceAreKeptOutOfItsOutput) {
    ServerSpec server;
    server.image.service.environment = {{"DATABASE_URL", "postgres://shop:hunter2hunter2@db/shop"},
                                        {"API_TOKEN", "opensesame"}};
    Secrets secrets;
    add_secrets_of(server, secrets);
    EXPECT_THAT(
        secrets.redact("no db for hunter2hunter2, opensesame"),
        ::testing::AllOf(HasSubstr("no db for"), Not(HasSubstr("hunter2")), Not(HasSubstr("sesame"))));
}

TEST(Images, KeepTheArgumentsOfAnImageAndNotTheCommandOfAProgram) {
    ServerSpec server{.command = "./shop {port}"};
    use_command("image:shop:1.4", server);
    EXPECT_EQ(server.label(), "image shop:1.4");
    use_command("image:shop:1.4 --quiet", server);
    use_command("image:shop:1.5", server);
    EXPECT_EQ(server.label(), "image shop:1.5 --quiet");
    use_command("./shop", server);
    EXPECT_FALSE(server.is_image());
}

}  // namespace
}  // namespace layerbench::testing
