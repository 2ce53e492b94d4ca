"""What the words and values in a failed check stand for."""

import re

from analyzers.failures.text import NON_FINITE

ERROR = re.compile(
    r"(?i)(?<![a-z])(?:f?abs|err(?:or)?s?|diff\w*|[ar]?tol\w*|eps\w*|norm|resid\w*|delta|[rn]?mse|mae|ulps?"
    r"|deviation|drift|prec)(?![a-z])"
    r"|(?-i:[a-z](?:Err|Diff|Tol))"
)
# How well two results agree.
AGREEMENT = re.compile(
    r"(?i)(?<![a-z])(?:cos(?:ine)?|sim(?:ilarity)?|corr(?:coef|elation)?|pcc|p?snr|sqnr|ssim"
    r"|mismatch\w*)(?![a-z])"
)
STATISTIC = re.compile(
    r"(?i)(?<![a-z])(?:acc(?:uracy)?|score|auc|r2|recall|loss|p_?val(?:ue)?|mean|std|var(?:iance)?)(?![a-z])"
)
# These are measured in floats too.
NOT_A_RESULT = re.compile(
    r"(?i)elapsed|slow|\btook\b|duration|latency|\btime|_time|seconds|\bsec\b|_ms\b|speedup|throughput"
    r"|memory|bytes|version"
    r"|<=? [\d *]*\b1024\b"
)

NON_FINITE_VALUE = re.compile(rf"(?<![\w.'\"]){NON_FINITE}f?(?![\w'\"(])")
DECIMAL = re.compile(
    r"(?<![\w./])(?:\d++\.\d++(?:[eE][-+]?\d++)?|\d++[eE]-\d++)(?=f0?\b|(?![\w%]|\.\d| ?(?:%|m?s\b)))"
)
# As pandas and xarray print them.
SHOWN_SIDES = re.compile(r"(?ms)^(?:\[left\]: |L\s)(.{1,2000}?)\n(?:\[right\]: |R\s)(.{1,2000}?)(?:\n\S|\Z)")
# pytest goes on to print the arguments of each call, which were not compared.
ARGUMENTS = re.compile(r"\n ?\+ +(?:where|and) (?!.*(?:==|equal)).*")
