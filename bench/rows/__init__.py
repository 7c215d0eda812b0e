"""The rows of the benchmark. Each function takes a Bench, prints its details, and yields its rows."""
