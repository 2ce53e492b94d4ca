import torch


def sqnr(reference, actual):
    """The ratio of signal to quantisation noise, in decibels."""
    signal = torch.linalg.norm(reference.float())
    noise = torch.linalg.norm(reference.float() - actual.float())
    return (20 * torch.log10(signal / noise)).item()
