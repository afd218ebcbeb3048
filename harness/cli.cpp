#include "harness/cli.hpp"

#include <CLI/CLI.hpp>

#include "harness/shared_options.hpp"
#include "harness/system/host.hpp"

namespace layerbench {
namespace {

class CommandLine : SharedOptions {
public:
    CommandLine() {
        app_.set_version_flag("--version", "layerbench " + describe_toolchain().layerbench);
        app_.require_subcommand(0, 1);
        app_.footer(
            "CMD is a shell command. {port} and {threads} in it are replaced, and PORT is set.\n"
            "Exit codes: 0 fine, 1 worse or over budget, 2 bad input, 3 invalid run,\n"
            "4 inconclusive (with --strict), 5 layerbench itself failed.");
        add_ladder();
        add_compare();
        add_count_and_gate();
        add_hotspots();
        add_sweep();
        add_getting_started();
        add_others();
    }

    ExitCode run(int argc, const char* const* argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? ExitCode::ok : ExitCode::usage;
        }
        if (chosen_ != nullptr) return chosen_(options_);
        std::cerr << app_.help();
        return ExitCode::usage;
    }

private:
    using Command = ExitCode (*)(const Options&);

    CLI::App& add(const std::string& name, Command command, const std::string& purpose,
                  const std::string& example) {
        return *app_.add_subcommand(name, purpose)
                    ->footer("Example: layerbench " + name + " " + example)
                    ->callback([this, command] { chosen_ = command; });
    }

    void add_ladder() {
        CLI::App& ladder =
            add("ladder", ladder_command, "What each layer costs, against the raw-Beast ceiling",
                "--server './shop --port {port}' --path /items");
        add_subject(ladder);
        add_remote(ladder);
        add_instructions(ladder);
    }

    void add_compare() {
        CLI::App& compare = add("compare", compare_command, "Did the change help?",
                                "--git main.. --build 'make shop' --server './shop --port {port}'");
        text(compare, "--base", "CMD", options_.base, "The server before the change");
        text(compare, "--head", "CMD", options_.head, "The server after it");
        text(compare, "--git", "BASE..HEAD", options_.git,
             "Revisions to build; no HEAD means the working tree (HEAD..)");
        text(compare, "--build", "CMD", options_.build, "Builds the server, in each revision's checkout");
        add_workload(compare);
        compare.add_option("--margin", options_.margin, "The least change in CPU that matters (2%)")
            ->type_name("PERCENT");
        add_max_time(compare, "Longest time to measure each profile");
        text(compare, "--decide-by", "METRIC", options_.decide_by,
             "Settles a mixed verdict: cpu, throughput, latency, p99, ...");
        add_allow_different(compare);
        text(compare, "--note", "TEXT", options_.note, "What you tried; adds the experiment to the journal");
        add_journal_file(compare);
        add_instructions(compare);
        add_strict(compare);
    }

    void add_count_and_gate() {
        CLI::App& count =
            add("count", count_command, "Exact allocations, syscalls and instructions per request",
                "--server './shop --port {port}' --sites");
        add_subject(count);
        count.add_flag("--sites", options_.sites, "List where the allocations come from");

        CLI::App& gate = add("gate", gate_command, "Check counts and timings against budgets",
                             "--update    (then, in CI: layerbench gate)");
        add_subject(gate);
        gate.add_option("--budgets", options_.budgets, "The budgets (layerbench-budgets.toml)")
            ->type_name("FILE");
        gate.add_flag("--update", options_.update, "Write the count budgets from this measurement");
        add_instructions(gate, "With --update: start a budget for instructions too");
        add_max_time(gate, "Longest time to measure each timing budget");
        add_strict(gate);
    }

    void add_hotspots() {
        CLI::App& hotspots =
            add("hotspots", hotspots_command, "A CPU profile, in buckets that say what to try",
                "--base './shop-old --port {port}' --server './shop --port {port}'");
        add_subject(hotspots);
        text(hotspots, "--base", "CMD", options_.base, "An earlier version, to show which buckets changed");
        add_allow_different(hotspots);
        hotspots.add_option("--rules", options_.rules, "Rules that come before the bundled ones; repeatable")
            ->type_name("FILE")
            ->allow_extra_args(false);
        CLI::Option* folded = text(hotspots, "--folded", "FILE", options_.folded,
                                   "Also write folded stacks, for a flame graph");
        hotspots
            .add_option("--stacks", options_.stacks, "How to unwind them; fp needs frame pointers (dwarf)")
            ->check(CLI::IsMember({"dwarf", "fp"}))
            ->needs(folded);
    }

    void add_sweep() {
        CLI::App& sweep =
            add("sweep", sweep_command, "Curves: vary a load setting, or a {NAME} in the command",
                "--server './shop --port {port} --cache {mb}' --over mb=0,16,256");
        add_subject(sweep);
        add_remote(sweep);
        sweep
            .add_option("--over", options_.over,
                        "What to vary; repeat it for every combination (the profile's [sweep])")
            ->type_name("NAME=V1,V2")
            ->allow_extra_args(false);
    }

    void add_getting_started() {
        CLI::App& init = add("init", init_command, "Try a server, and write a starting layerbench.toml",
                             "--server './shop --port {port}' --build 'make shop'");
        text(init, "--server", "CMD", options_.selection.server, "The server (the bundled app)");
        text(init, "--build", "CMD", options_.build, "Builds it, for comparing revisions");
        text(init, "--path", "PATH", options_.selection.path, "The request's path (/)");

        add_subject(add("doctor", doctor_command, "What works here, and how to mend the rest",
                        "--server './shop --port {port}'"));
    }

    void add_others() {
        CLI::App& calibrate =
            add("calibrate", calibrate_command, "What can this machine resolve?", "--max-time 2m");
        add_load(calibrate);
        add_max_time(calibrate, "Time to measure");

        add_journal_file(
            add("journal", journal_command, "Past experiments, kept and reverted", "| grep -i allocator"));

        CLI::App& report = add("report", report_command, "Show a saved result again, or export it",
                               "result.json --format html > report.html");
        report.add_option("RESULT", options_.result_file, "A file written by --json")->required();
        report.add_option("--format", options_.format, "How to show it (text)")
            ->check(CLI::IsMember(report_formats()));

        add("generate", generate_command, "The far end of --load-via, which runs it", "192.0.2.1 40000 TOKEN")
            .group("")
            ->add_option("CALLBACK", options_.callback)
            ->expected(3)
            ->required();
    }

    CLI::App app_{"Measures C++ HTTP servers: what each layer costs, and whether a change helped.",
                  "layerbench"};
    Command chosen_ = nullptr;
};

}  // namespace

ExitCode run_command_line(int argc, const char* const* argv) {
    return CommandLine{}.run(argc, argv);
}

}  // namespace layerbench
