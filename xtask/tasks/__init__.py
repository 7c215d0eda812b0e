"""The tasks of xtask/xtask. They run before anything is installed, so they need only Python 3.9."""
