#include <gtest/gtest.h>

#include <filesystem>

#include "support/files.h"
#include "support/log.h"
#include "support/paths.h"

namespace zluda {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
protected:
    void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
    void TearDown() override { fs::remove_all(folder_); }

    std::string folder_ = testing::TempDir() + "zluda-XXXXXX";
};

TEST_F(Files, HoldAnyBytes) {
    const std::string content = std::string("a\0b\r\n", 5) + std::string(100000, '\xff');
    write_file(folder_ + "/file", content);
    EXPECT_EQ(read_file(folder_ + "/file"), content);
    write_file_atomically(folder_ + "/file", "short");
    EXPECT_EQ(read_file(folder_ + "/file"), "short");
}

TEST_F(Files, ThatReportNoSizeAreReadWhole) { EXPECT_TRUE(read_file("/proc/self/smaps").ends_with("\n")); }

TEST_F(Files, AFailedReplacementNamesThePathAndLeavesNothing) {
    create_private_folder(folder_ + "/taken/inner");
    try {
        write_file_atomically(folder_ + "/taken", "content");
        FAIL();
    } catch (const std::system_error& error) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, folder_ + "/taken", error.what());
    }
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
}

TEST_F(Files, PrivateFoldersArePrivateAllTheWay) {
    create_private_folder(folder_ + "/a/b");
    create_private_folder(folder_ + "/a/b/");
    EXPECT_EQ(fs::status(folder_ + "/a").permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(folder_ + "/a/b").permissions(), fs::perms::owner_all);
}

TEST(Text, JoinsPieces) { EXPECT_EQ(concat("block ", -3, ' ', Hex{0x1f}, uint8_t{7}), "block -3 0x1f7"); }

TEST(Paths, ThePrefixIsAboveTheProgram) { EXPECT_TRUE(fs::exists(paths::prefix() + "/tests/support/support_test")); }

TEST(Paths, TheCacheFollowsTheFirstVariableThatIsSet) {
    setenv("HOME", "/home", 1);
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    setenv("ZLUDA_CACHE_DIR", "/chosen", 1);
    EXPECT_EQ(paths::cache(), "/chosen");
    setenv("ZLUDA_CACHE_DIR", "", 1);
    EXPECT_EQ(paths::cache(), "/xdg/zluda-cpp");
    unsetenv("XDG_CACHE_HOME");
    EXPECT_EQ(paths::cache(), "/home/.cache/zluda-cpp");
    unsetenv("HOME");
    EXPECT_EQ(paths::cache(), "");
}

TEST(Log, ShowsOnlyErrorsByDefault) {
    unsetenv("ZLUDA_LOG");
    testing::internal::CaptureStderr();
    log::warning("hidden");
    log::error("100% {shown} ", 1);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "zluda: error: 100% {shown} 1\n");
}

}  // namespace
}  // namespace zluda
