"""Reads what a test runner printed, for projects that write no JUnit report."""
