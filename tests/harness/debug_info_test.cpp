#include "harness/measure/profile/debug_info.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <set>

#include "harness/system/elf_file.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// For each place in `shop::total`: "function file:line", innermost first.
std::set<std::string> places_in_total(const fs::path& program) {
    FramesByAddress wanted;
    const ElfFile file{program};
    for (const auto& [start, function] : file.functions()) {
        if (readable_name(function.symbol) != "shop::total") continue;
        for (std::uintptr_t at = 0; at < function.size; ++at) wanted[start + at];
    }
    find_frames(program, wanted);
    std::set<std::string> places;
    for (const auto& [address, frames] : wanted) {
        std::string place;
        for (const Frame& frame : frames) {
            place += fmt::format("{} {}{}", frame.function, location_of(frame, program.parent_path()),
                                 frame.is_inlined ? " in " : "");
        }
        places.insert(place);
    }
    return places;
}

TEST(DebugInfo, GivesLinesAndInlinedCallsWhereverTheBuildPutIt) {
    const Workspace workspace;
    workspace.write("src/tax.hpp", "volatile int rate;\nstatic inline void tax() {\n    rate = 7;\n}\n");
    workspace.write(
        "src/shop.cpp",
        "#include \"tax.hpp\"\nnamespace shop {\n[[gnu::noinline]] static void total() {\n    tax();\n}\n}\n"
        "int main() { shop::total(); }\n");
    const char* const in_another_file =
        "-g && objcopy --only-keep-debug shop shop.debug && objcopy -S --add-gnu-debuglink=shop.debug shop";
    for (const std::string way : {"-g1", "-g -no-pie", "-g -gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf",
                                  "-g -gz -ffunction-sections -Wl,--gc-sections", in_another_file}) {
        workspace.must("g++ -O2 src/shop.cpp -o shop " + way);
        EXPECT_THAT(places_in_total(workspace.path() / "shop"),
                    ::testing::Contains("tax src/tax.hpp:3 in shop::total src/shop.cpp:4"))
            << way;
    }
    workspace.must("g++ -O2 src/shop.cpp -o shop");
    EXPECT_THAT(places_in_total(workspace.path() / "shop"),
                ::testing::Contains(::testing::StartsWith("shop::total shop+0x")));
}

TEST(DebugInfo, AFileThatIsNoProgramHasNamelessFrames) {
    const MemoryFile cut_short{try_read(built_file("specimens/costly"), 3000).value()};
    for (const fs::path& path : {source_file("README.md"), source_file("missing"), cut_short.path()}) {
        FramesByAddress wanted{{0x1234, {}}};
        find_frames(path, wanted);
        ASSERT_EQ(wanted[0x1234].size(), 1) << path;
        EXPECT_EQ(wanted[0x1234][0].function, "");
        EXPECT_FALSE(ElfFile{path}.calls("main", "malloc"));
    }
}

TEST(DebugInfo, ANameAsLongAsBeastsIsRead) {
    EXPECT_EQ(readable_name("_ZN4shop5priceI3000" + std::string(3000, 'T') + "EEvv.isra.0"), "shop::price");
    EXPECT_EQ(readable_name("send@@GLIBC_2.2.5"), "send");
    EXPECT_EQ(readable_name("_Z9"), "");
}

TEST(ElfFile, FindsACallHoweverItIsLinked) {
    const Workspace workspace;
    workspace.write("calls.c",
                    "#include <stdlib.h>\nvoid* volatile kept;\n__attribute__((noinline)) void take(void) { "
                    "kept = malloc(9); }\n"
                    "int main(void) { take(); free(kept); }\n");
    for (const std::string way : {"", "-fno-plt", "-no-pie -Wl,-z,now"}) {
        workspace.must("gcc -O2 calls.c -o calls " + way);
        const ElfFile file{workspace.path() / "calls"};
        EXPECT_TRUE(file.calls("take", "malloc")) << way;
        EXPECT_TRUE(file.calls("main", "take")) << way;
        EXPECT_FALSE(file.calls("take", "free")) << way;
    }
}

TEST(ElfFile, ReadsArmsCallsAndStubs) {
    // bl -8; adrp x16, +0x1f000; ldr x17, [x16, #4024]
    const std::array<std::uint32_t, 3> code{0x97fffffe, 0xf00000f0, 0xf947de11};
    EXPECT_THAT(
        addresses_used_by({reinterpret_cast<const char*>(code.data()), sizeof code}, 0x1600, EM_AARCH64),
        ::testing::ElementsAre(0x15f8, 0x20fb8));
}

RC_GTEST_PROP(ElfFile, AnyBytesAreReadAsCodeWithoutHarm, (const std::string& code, std::uintptr_t address)) {
    RC_ASSERT(addresses_used_by(code, address, *rc::gen::element(EM_X86_64, EM_AARCH64)).size() <=
              code.size());
}

}  // namespace
}  // namespace layerbench::testing
