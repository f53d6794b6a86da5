"""The benchmark. A Workload says what to send and ask; scenarios time and check it on Millrace, and on its peers."""
