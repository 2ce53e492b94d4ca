"""The logs are in the forms that compute-sanitizer's manual and public bug reports show."""

import pytest

from analyzers.explanations.races import describe_sanitized
from gpu_runner.devices.sanitizer import read_log

LOGS = {
    "reports: Race between a write and a read in `total(float*)` at `ops.cu:31` and `ops.cu:35`": """racecheck
Error: Race reported between Write access at total(float*)+0x1a0 in ops.cu:31
    and Read access at total(float*)+0x130 in ops.cu:35 [32768 hazards]
    and Read access at total(float*)+0x150 in ops.cu:36 [4 hazards]

RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)""",
    "reports: Race between a read and a write in `ops::scan(int*)` at `scan.cu:4`": """racecheck
ERROR: Race reported between Read access at 0x00000170 in ./scan.cu:4:ops::scan(int*)
    and Write access at 0x000001a8 in ./scan.cu:4:ops::scan(int*) [4 hazards]""",
    "reports: Race between a write and a write in `void ops::fill<(int)256>(int *)`": """racecheck
Error: Race reported between Write access at 0xa60 in void ops::fill<(int)256>(int *)
    and Write access at 0xcc0 in void ops::fill<(int)256>(int *) [28 hazards]""",
    "found no race in shared memory, which is all that it checks": """racecheck
Warning: Race reported between Read access at total+0x300 in ops.py:9
    and Write access at total+0x340 in ops.py:12 [1 hazards]
RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)""",
    "reports: Uninitialized __global__ memory read of size 4 bytes in `add` at `ops.py:12`": """initcheck
Uninitialized __global__ memory read of size 4 bytes
    at add+0xa0 in /home/ops.py:12
    by thread (0,0,0) in block (0,0,0)

Uninitialized __global__ memory read of size 4 bytes
    at add+0xa0 in /home/ops.py:12
    by thread (1,0,0) in block (0,0,0)
ERROR SUMMARY: 2 errors""",
    "reports: Invalid __global__ read of size 8 bytes in `gather`": """memcheck
Invalid __global__ read of size 8 bytes
    at gather+0x90""",
    "found no bad memory access": "memcheck\nERROR SUMMARY: 0 errors",
    "checked nothing: it gave no report": "memcheck\n",
    "checked nothing: it said: process didn't terminate successfully": """racecheck
Error: process didn't terminate successfully
RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)""",
}


@pytest.mark.parametrize("words", LOGS)
def test_hazards_are_named_and_silence_is_not_a_clean_bill(words):
    tool, *lines = LOGS[words].splitlines()
    log = "".join(f"========= {line}\n" for line in ["COMPUTE-SANITIZER", *lines])
    assert describe_sanitized(read_log(tool, log)).finding == f"compute-sanitizer {words}."
