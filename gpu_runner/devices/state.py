"""The state of the host's GPUs, in words for `numflake doctor`."""

from dataclasses import dataclass

from gpu_runner.devices.inventory import Gpus, describe, describe_fault, host_gpus
from gpu_runner.devices.probing import has_driver
from gpu_runner.devices.sanitizer import find_sanitizer


@dataclass(frozen=True)
class GpuState:
    # A host with no GPU at all is in order.
    ok: bool
    lines: tuple[str, ...]


def gpu_state(gpus: Gpus | None = None) -> GpuState:
    gpus = gpus or host_gpus()
    if not gpus.devices:
        if not has_driver():
            return GpuState(True, ("No NVIDIA GPU here: a test that needs one needs a runner that has one.",))
        advice = "check that `nvidia-smi` works, and that CUDA_VISIBLE_DEVICES names a device"
        return GpuState(False, (f"The NVIDIA driver is loaded but shows no GPU: {advice}.",))
    gpus.check()
    lines = [
        f"{describe_fault(device)} Look for an Xid error in `dmesg`, then reset or replace it."
        if device.fault
        else f"GPU {device.index}: {describe(device)}."
        for device in gpus.devices
    ]
    lines.append(", ".join(f"{name} {version}" for name, version in gpus.devices[0].versions.items()))
    if gpus.unchecked:
        lines.append(
            f"The canary kernel cannot run ({gpus.unchecked}), so a sick GPU would look like a faulty test: "
            "install numflake[gpu], or the CuPy that suits this driver, beside numflake."
        )
    elif gpus.healthy:
        lines.append("The canary kernel passed on every GPU in use.")
    if not find_sanitizer():
        lines.append("compute-sanitizer is not on PATH, so CUDA faults are replayed without it.")
    return GpuState(gpus.healthy == gpus.devices and not gpus.unchecked, tuple(filter(None, lines)))
