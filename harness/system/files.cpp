#include "harness/system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/errors.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

bool is_special(const fs::path& path) {
    std::error_code ignored;
    return fs::is_other(path, ignored) || path.string().starts_with("/dev/std");
}

std::vector<fs::path>& noted_inputs() {
    static std::vector<fs::path> inputs;
    return inputs;
}

fs::path resolved(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path), ignored);
}

void write_all(const Descriptor& file, std::string_view bytes, const std::string& doing) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) throw_errno(doing);
        if (count > 0) bytes.remove_prefix(count);
    }
}

void open_and_write(const fs::path& path, int mode, std::string_view bytes) {
    const std::string doing = "cannot write " + path.string();
    write_all(Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666), doing}, bytes,
              doing);
}

}  // namespace

std::optional<std::string> try_read(const fs::path& path, std::size_t limit) {
    const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file) return std::nullopt;
    std::string bytes;
    std::array<char, 16'384> buffer;
    while (bytes.size() < limit) {
        const ssize_t count =
            ::read(file.get(), buffer.data(), std::min(buffer.size(), limit - bytes.size()));
        if (count < 0) return std::nullopt;
        if (count == 0) break;
        bytes.append(buffer.data(), count);
    }
    return bytes;
}

std::string read_input(const fs::path& path, std::size_t limit_mib) {
    const std::size_t limit = limit_mib << 20;
    note_input(path);
    auto bytes = try_read(path, limit + 1);
    if (!bytes) {
        throw UsageError{
            fmt::format("cannot read {}: {}. Check the path.", path.string(), std::strerror(errno))};
    }
    if (bytes->size() > limit) {
        throw UsageError{fmt::format("{} is larger than the limit of {} MiB. Is it the right file?",
                                     path.string(), limit_mib)};
    }
    return std::move(*bytes);
}

std::string read_text_input(const fs::path& path, std::size_t limit_mib) {
    return without_byte_order_mark(read_input(path, limit_mib), path);
}

std::string without_byte_order_mark(std::string text, const fs::path& path) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        throw UsageError{path.string() + " is saved as UTF-16. Save it as UTF-8."};
    }
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    return text;
}

void require_utf8(std::string_view text, const fs::path& path, std::size_t line) {
    const std::string valid = probe::valid_utf8(text);
    const std::size_t bad =
        std::min<std::size_t>(std::ranges::mismatch(text, valid).in1 - text.begin(), text.find('\0'));
    if (bad == text.size()) return;
    throw UsageError{fmt::format("{}:{}: this is not UTF-8 text. Save it as UTF-8, or convert it with iconv.",
                                 path.string(), line + std::ranges::count(text.substr(0, bad), '\n'))};
}

void write_file(const fs::path& path, std::string_view bytes) {
    open_and_write(path, O_TRUNC, bytes);
}

void append_to_file(const fs::path& path, std::string_view bytes) {
    open_and_write(path, O_APPEND, bytes);
}

void write_atomically(const fs::path& path, std::string_view bytes) {
    if (is_special(path)) return append_to_file(path, bytes);
    const std::string doing = "cannot write " + path.string();
    const fs::path target = fs::weakly_canonical(fs::absolute(path));
    const fs::path draft = target.parent_path() / fmt::format(".layerbench-{}.tmp", ::getpid());
    try {
        ::unlink(draft.c_str());
        const Descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), doing};
        if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & 0777);
        write_all(file, bytes, doing);
        if (::fsync(file.get()) != 0 || ::rename(draft.c_str(), target.c_str()) != 0) throw_errno(doing);
    } catch (...) {
        ::unlink(draft.c_str());
        throw;
    }
}

void require_writable(const fs::path& path) {
    if (is_special(path)) return;
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) throw UsageError{path.string() + " is a folder. Name a file."};
    const fs::path folder = fs::absolute(path).parent_path();
    if (::access(folder.c_str(), W_OK) != 0) {
        throw UsageError{fmt::format("cannot write {}: {}: {}. Create the folder, or name another file.",
                                     path.string(), folder.string(), std::strerror(errno))};
    }
}

void note_input(const fs::path& path) {
    if (const fs::path real = resolved(path); std::ranges::count(noted_inputs(), real) == 0)
        noted_inputs().push_back(real);
}

void require_no_input(const fs::path& path, const std::string& option) {
    if (is_special(path) || std::ranges::count(noted_inputs(), resolved(path)) == 0) return;
    throw UsageError{fmt::format("{} would write over {}, which this run also uses. Name another file.",
                                 option, path.string())};
}

Descriptor lock_folder(const fs::path& folder) {
    Descriptor lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                    "cannot open " + folder.string()};
    while (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) pause_for(50ms);
    return lock;
}

ScratchDir::ScratchDir() {
    std::string name = fs::absolute(fs::temp_directory_path() / "layerbench-XXXXXX");
    if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot create " + name + " (see TMPDIR)");
    path_ = name;
}

fs::path ScratchDir::open_folder(const fs::path& name) const {
    fs::create_directories(path_ / name);
    fs::permissions(path_ / name, fs::perms::all);
    return path_ / name;
}

ScratchDir::~ScratchDir() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

MemoryFile::MemoryFile(std::string_view bytes)
    : file_{::memfd_create("layerbench", MFD_CLOEXEC), "memfd_create"} {
    write_all(file_, bytes, "filling a file in memory");
}

fs::path MemoryFile::path() const {
    return fmt::format("/proc/{}/fd/{}", ::getpid(), file_.get());
}

}  // namespace layerbench
