// Whole files. Each function throws std::system_error, with the path in its message.
#pragma once

#include <string>
#include <string_view>

namespace zluda {

std::string read_file(const std::string& path);

void write_file(const std::string& path, std::string_view content);

/// Readers see the old file or the whole new one, even if the process is killed. Only its owner can read it.
void write_file_atomically(const std::string& path, std::string_view content);

/// Creates the folder and its missing parents, open to their owner alone.
void create_private_folder(const std::string& path);

}  // namespace zluda
