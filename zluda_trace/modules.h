// Saves each module that the program loads, and remembers which module and kernel each handle stands for.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "zluda_trace/kernel.h"
#include "zluda_trace/output/call_log.h"
#include "zluda_trace/output/run_folder.h"
#include "zluda_trace/output/summary.h"

namespace zluda::trace {

/// Thread-safe.
class Modules {
public:
    Modules(RunFolder& folder, CallLog& log, Summary& summary) : folder_(folder), log_(log), summary_(summary) {}

    /// Saves every member of an image, and adds to `module` the PTX that a device of `architecture` takes from it.
    /// Throws dark_api::FormatError.
    void read(std::string_view image, uint32_t architecture, Module& module);

    /// Saves the reason why a kernel cannot be compiled.
    void report_compile_errors(const Kernel& kernel, const std::string& errors);

    /// What has been added to a link in progress.
    std::shared_ptr<Module> link(void* state);
    void forget_link(void* state);
    /// The output of a link may be machine code alone; it stands for the link's PTX all the same.
    void remember_linked(std::string_view image, const Module& module);
    std::shared_ptr<const Module> find_linked(std::string_view image);

    void add_module(void* handle, LoadedModule loaded);
    /// With an empty module for a handle that is not known.
    LoadedModule find_module(void* handle);
    void forget_module(void* handle);

    void add_kernel(void* handle, std::shared_ptr<Kernel> kernel);
    /// Null for a handle that is not known.
    std::shared_ptr<Kernel> find_kernel(void* handle);

private:
    void report_errors(const std::string& ptx_name, const std::string& errors);

    RunFolder& folder_;
    CallLog& log_;
    Summary& summary_;
    std::atomic<unsigned> images_ = 0;

    std::mutex mutex_;
    std::unordered_map<void*, std::shared_ptr<Module>> links_;
    std::unordered_map<size_t, std::shared_ptr<const Module>> linked_by_hash_;
    std::unordered_map<void*, LoadedModule> modules_;
    std::unordered_map<void*, std::shared_ptr<Kernel>> kernels_;
    std::unordered_map<std::string, std::string> error_logs_;
};

/// 7 becomes "0007" for a width of 4.
std::string padded(uint64_t number, size_t width);

}  // namespace zluda::trace
