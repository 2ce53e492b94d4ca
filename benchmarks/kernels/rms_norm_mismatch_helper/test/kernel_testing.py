import torch


def set_seed(seed=42):
    torch.manual_seed(seed)


def assert_all_match(actual, expected, *, atol, rtol, max_print=5):
    actual, expected = actual.float(), expected.float()
    too_far = (actual - expected).abs() > atol + rtol * expected.abs()
    mismatched = torch.logical_or(too_far, actual.isfinite() != expected.isfinite())
    count = mismatched.sum().item()
    if count >= 1:
        lines = [f"{count} of {mismatched.numel()} elements differ"]
        for index in map(tuple, mismatched.nonzero()[:max_print].tolist()):
            lines.append(f"at {index}: {actual[index]} against {expected[index]}")
        raise AssertionError("\n".join(lines))
