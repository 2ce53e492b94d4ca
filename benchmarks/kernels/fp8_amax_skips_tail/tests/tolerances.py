import torch


def get_tolerances(dtype):
    if dtype == torch.float8_e4m3fn:
        return {"rtol": 0.07, "atol": 0.01}
    if dtype == torch.bfloat16:
        return {"rtol": 1.6e-2, "atol": 1e-5}
    raise ValueError(f"no tolerances for {dtype}")
