// Measures a function that sometimes answers from a stale copy and sometimes throws.
// Prints a summary, or with --json the whole snapshot.
#include <atomic>
#include <iostream>
#include <layerbench/probe/probe.hpp>
#include <map>

namespace probe = layerbench::probe;

namespace {

int price_of(int item) {
    static const std::map<int, int> prices{{1, 250}, {2, 400}};
    probe::current().inc("lookups");
    return prices.at(item);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    std::atomic<int> calls{0};
    const probe::Snapshot snapshot = probe::run(
        [&](probe::Context& context) {
            const int call = calls++;
            context.note("source", call % 10 == 5 ? "cache" : "table");
            if (call % 10 == 5) return context.fall_back("stale");
            price_of(call % 100 == 0 ? 3 : 1);
        },
        {.iterations = 100'000, .warmup = 1000, .threads = 2});

    if (argc > 1 && std::string_view{argv[1]} == "--json") {
        std::cout << to_json(snapshot) << '\n';
    } else {
        std::cout << snapshot;
    }
}
