// What the generated entry points of a stand-in library are made of.
#pragma once

namespace zluda::libraries {

/// A library's codes for the failures that all libraries have. Its vendor.h defines them as kStatuses.
struct Statuses {
    int invalid_value;
    int not_supported;
    int out_of_memory;
    int driver_failure;
    int internal_error;
};

/// Logs the exception that is being handled and returns its code.
int report_failure(const char* function, const Statuses& statuses) noexcept;

/// Logs the name of a function that has no implementation, the first time that it is called.
void report_unsupported(const char* function) noexcept;

/// The number at the end of this library's file name: 13 in libcublas.so.13.
int soname_version();

}  // namespace zluda::libraries
