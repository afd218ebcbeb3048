#pragma once

#include <exception>

#include "record.hpp"

namespace layerbench::probe {

/// The readable name of the exception's own type, and its message.
void describe(const std::exception& error, Value& type, Message& message) noexcept;
void describe(const std::exception_ptr& error, Value& type, Message& message) noexcept;

}  // namespace layerbench::probe
