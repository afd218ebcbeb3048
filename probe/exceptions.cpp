#include "exceptions.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <typeinfo>

namespace layerbench::probe {
namespace {

void name_type(const std::type_info* type, Value& name) noexcept {
    if (type == nullptr) {
        name.assign("unknown exception");
        return;
    }
    int status = 0;
    char* readable = abi::__cxa_demangle(type->name(), nullptr, nullptr, &status);
    name.assign(readable != nullptr ? readable : type->name());
    std::free(readable);
}

}  // namespace

void describe(const std::exception& error, Value& type, Message& message) noexcept {
    name_type(&typeid(error), type);
    const char* what = error.what();
    message.assign(what != nullptr ? what : "");
}

void describe(const std::exception_ptr& error, Value& type, Message& message) noexcept {
    message.assign("");
    if (!error) return name_type(nullptr, type);
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& thrown) {
        describe(thrown, type, message);
    } catch (...) {
        name_type(abi::__cxa_current_exception_type(), type);
    }
}

}  // namespace layerbench::probe
