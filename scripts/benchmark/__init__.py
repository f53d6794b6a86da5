"""The benchmark. A Workload says what to send and ask, an Engine does it, and the scenarios time and check it."""
