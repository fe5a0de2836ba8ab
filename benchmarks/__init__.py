"""`python -m benchmarks` measures the commands and the app on generated sessions. It needs a POSIX system.

To add a benchmark, write a function that takes a `Lab` and yields `Figure`s, and name it in `__main__.BENCHMARKS`.
"""
