import torch


def check_pcc(expected, actual, pcc):
    stacked = torch.stack([expected.flatten().double(), actual.flatten().double()])
    measured = torch.corrcoef(stacked)[0, 1].item()
    return measured >= pcc, f"PCC is {measured}, and must be at least {pcc}"


def assert_with_pcc(expected, actual, pcc=0.9999):
    assert expected.shape == actual.shape
    passed, message = check_pcc(expected, actual, pcc)
    assert passed, message
