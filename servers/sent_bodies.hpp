#pragma once

#include <string>
#include <vector>

namespace layerbench::servers {

/// Large bodies that have been sent, to be freed one at a time, each just before the next is built.
///
/// A reactor finishes its replies in batches. When a batch is freed at once, glibc gives the memory back to
/// the kernel, and the next batch faults it in again page by page. For a reply of 100 KB, that costs more
/// than all the rest of the request. The price is that a reactor at rest still holds its last batch.
class SentBodies {
public:
    static SentBodies& of_this_thread() {
        thread_local SentBodies bodies;
        return bodies;
    }

    void keep_if_large(std::string& body) {
        if (body.capacity() >= large_bytes && bodies_.size() < most) bodies_.push_back(std::move(body));
    }

    void free_one() {
        if (!bodies_.empty()) bodies_.pop_back();
    }

private:
    static constexpr std::size_t large_bytes = 4096;

    /// With a shared io_context, one thread may finish what others began.
    static constexpr std::size_t most = 128;

    std::vector<std::string> bodies_;
};

}  // namespace layerbench::servers
