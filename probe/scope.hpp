#pragma once

// Defining LAYERBENCH_PROBE_DISABLED compiles contexts out. The two kinds get different names, so
// that passing one between files built differently fails to link.
#ifdef LAYERBENCH_PROBE_DISABLED
#define LAYERBENCH_PROBE_MODE compiled_out
#else
#define LAYERBENCH_PROBE_MODE live
#endif

namespace layerbench::probe {
inline namespace LAYERBENCH_PROBE_MODE {

#ifdef LAYERBENCH_PROBE_DISABLED
inline constexpr bool compiled_in = false;
#else
inline constexpr bool compiled_in = true;
#endif

class Context;

/// Makes a context the current one until the end of a block. It must not live across a `co_await`:
/// asio.hpp opens one around each piece of an asynchronous operation.
class Scope {
public:
    /// Null hides the context of any scope further out.
    explicit Scope(Context* context) noexcept : context_{context} {
        if (!compiled_in) return;
        outer_ = top();
        top() = this;
    }
    explicit Scope(Context& context) noexcept : Scope{&context} {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
        if (compiled_in) top() = outer_;
    }

    [[nodiscard]] static Context* innermost() noexcept {
        return compiled_in && top() != nullptr ? top()->context_ : nullptr;
    }

private:
    friend Context;

    static bool any() noexcept { return compiled_in && top() != nullptr; }

    // A handler often destroys the very context that it runs under.
    static void forget(const Context* context) noexcept {
        if (!compiled_in) return;
        for (Scope* scope = top(); scope != nullptr; scope = scope->outer_) {
            if (scope->context_ == context) scope->context_ = nullptr;
        }
    }

    static Scope*& top() noexcept {
        thread_local Scope* scope = nullptr;
        return scope;
    }

    Context* context_;
    Scope* outer_ = nullptr;
};

}  // namespace LAYERBENCH_PROBE_MODE
}  // namespace layerbench::probe
