"""GPU faults, as the CUDA runtime, the driver, their libraries and HIP word them."""

from dataclasses import dataclass

from analyzers.failures.comparisons import Comparison
from analyzers.failures.gpu_status import find_status
from analyzers.failures.model import Kind
from analyzers.failures.raised import find_raised
from analyzers.failures.wordings import FAILED_TO, Wording


@dataclass(frozen=True)
class GpuFault:
    kind: Kind
    name: str
    # Spaces and underscores are dropped on both sides, so that "illegal address" also finds
    # CUDA_ERROR_ILLEGAL_ADDRESS, cudaErrorIllegalAddress and hipErrorIllegalAddress.
    wording: Wording
    # A sticky error ruins the context: every later CUDA call in the process returns it.
    sticky: bool
    # The numbers that the runtime, the driver and HIP share for it.
    codes: tuple[int, ...]


def _fault(
    kind: Kind,
    name: str,
    phrases: str,
    *patterns: tuple[str, str],
    sticky: bool = False,
    codes: tuple[int, ...] = (),
) -> GpuFault:
    return GpuFault(kind, name, Wording(phrases.replace(" ", ""), *patterns), sticky, codes)


LIBRARY_KERNEL_FAILED = "library kernel failed"
_LIBRARY = "(?:cu(?:da|dnn|blas|solver|sparse|fft|rand|tensor)|nv(?:rtc|jitlink|idia|ml|vm)|nccl|amdhip)"
_TOOL = "(?:nvidia-smi|nvcc|ptxas|hipcc|cuobjdump|nvdisasm|libdevice|dnnlibrary)"
_PLATFORM = "(?:cuda|gpu|rocm|nccl|cudnn)"
_FAILED_TO = FAILED_TO.replace(" ?", "").replace(" ", "")
_ABSENT = (
    r"['\":]?(?:is|are|was|were|could|can|command)?(?:n[o']t(?:be)?(?:found|detected|installed"
    r"|loaded|set)|missing)"
)

# The first that matches wins, so a root cause stands above the library status that reports it.
FAULTS = (
    _fault(
        Kind.CUDA_LAUNCH, "illegal memory access",
        """illegal memory access; illegal address; memory access fault by gpu; memory aperture violation;
        invalid global read; invalid global write; invalid shared read; invalid shared write;
        hsa status error memory fault""",
        sticky=True, codes=(700,),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "device-side assert",
        "device-side assert triggered; cuda error assert; hip error assert",
        ("thread:[", r"thread:\[[\d,]+\]assertion"), sticky=True, codes=(710,),
    ),
    _fault(Kind.CUDA_LAUNCH, "misaligned address", "misaligned address", sticky=True, codes=(716,)),
    _fault(
        Kind.CUDA_LAUNCH, "illegal instruction", "illegal instruction was; error illegal instruction",
        sticky=True, codes=(715,),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "kernel timed out", "launch timed out; launch timeout", sticky=True, codes=(702,)
    ),
    _fault(
        Kind.CUDA_LAUNCH, "hardware exception",
        """hardware stack error; invalid program counter; invalid address space; error invalid pc;
        hsa status error exception; tensor memory leak; gpu hang; not supported on global/shared address""",
        sticky=True, codes=(714, 717, 718, 721),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "unspecified launch failure", "unspecified launch failure; error launch fail",
        sticky=True, codes=(719,),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "hardware fault",
        """uncorrectable ecc; uncorrectable nvlink; ecc uncorrectable; nvlink uncorrectable; error contained;
        fallen off the bus; gpu is lost; mps client terminated; client has been terminated;
        over nvlink or a hardware error""",
        sticky=True, codes=(214, 220, 226, 810, 911),
    ),
    _fault(
        Kind.OUT_OF_MEMORY, "device memory",
        """out of memory; error memory allocation; alloc failed; allocation failed; oom when allocating;
        failed to allocate; bad alloc; out of device memory; allocation failure""",
        ("memory", r"(?:free|available)memory.{0,80}is(?:less|smaller)than"),
        codes=(2,),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "too many resources requested",
        """too many resources requested; launch out of resources; out of resource:;
        cooperative launch too large; too many blocks in cooperative""",
        codes=(701, 720),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "invalid launch configuration",
        "invalid configuration argument; error invalid configuration", codes=(9,),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "no kernel for this GPU",
        """no kernel image; no binary for gpu; invalid device function; unsupported ptx;
        unsupported toolchain; unsupported gpu architecture; arch mismatch; invalid ptx; ptx jit compil;
        kernel image is invalid; not compatible with the current pytorch; named symbol not found;
        unable to find code object; invalid value for --gpu-architecture; not defined for option 'gpu-name';
        unsupported .version; too old to be supported; shared object init; invalid kernel image""",
        # Elsewhere an architecture may be a CPU's or a model's.
        ("supporttarget", r"notsupporttarget.?(?:sm|gfx)\d"),
        ("unsupportedarch", r"\.cuh?:\d+:unsupportedarch"),
        ("only; require", r"(?:onlysupport|require)\w{0,30}(?:gpus?ornewer|computecapability|sm\d\d)"),
        codes=(98, 200, 209, 218, 222, 303),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "driver missing or too old",
        """insufficient driver; driver version is insufficient; no nvidia driver; driver mismatch;
        stub library; driver/library version mismatch; driver not loaded; unsupported display driver;
        error at driver init; forward compatibility was; communicate with the nvidia driver;
        system not yet initialized; system not ready; compat not supported;
        not supported in the installed cuda driver; requires newer driver""",
        codes=(34, 35, 802, 803, 804),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "no usable device",
        """error no device; invalid device ordinal; invalid device id; error invalid device;
        busy or unavailable; devices unavailable; is available() is false; unable to initialize backend;
        no supported devices; gpu device not found; no devices were found""",
        # OpenCL and SYCL.
        ("device", r"(?:cl|pierror|resulterror)(?:devicenot(?:found|available)|invaliddevice(?!type|queue))"),
        ("platform", r"platformnotfoundkhr|clgetplatformids.{0,30}-1001"),
        ("gpu", r"no(?:visible|supported|available|usable|cuda|hip|nvidia)?gpu(?!kernel|event|op|impl|mem)"),
        ("devicecount", r"devicecount\(\)is\d"),
        ("gpus", r"expected(?:atleast)?\d+gpus,?(?:but)?(?:found|got)"),
        ("requested", r"requestedgpu[\s\S]{0,80}onlyhas"),
        ("available", r"(?:cuda|gpu|rocm)(?:is)?(?:not|un)available|neither\w{0,20}cuda\w{0,20}available"),
        ("required", r"(?:cuda|gpu)(?:device)?isrequired"),
        ("backend", r"backend'\w+'failedtoinit|unknownbackend:?'?(?:gpu|cuda|rocm)"),
        ("availabledevices", r"assignedto/device:gpu:\d+butavailabledevices"),
        ("gpu", r"(?:requires?|needs?)(?:atleast)?(?:\d+|an?|one|two)(?:cuda|nvidia)?gpu"),
        codes=(46, 100, 101),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "built without GPU support",
        """use cuda=1 to enable; have nccl built; arguments from the 'cuda' backend;
        compiled with different cuda""",
        ("with", rf"(?:not(?:compiled|built|linked)with(?:supportfor)?|(?:compiled|built)without)"
         rf"{_PLATFORM}"),
        ("notenabled", rf"{_PLATFORM}(?:support|runtime|backend)?(?:is|was)?notenabled"),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "GPU library missing or mismatched",
        """cudnn version incompat; status version mismatch; sublibrary version mismatch;
        sublibrary loading failed; loaded runtime cudnn; cuda home environment; cuda setup failed""",
        # A part of the toolkit is missing.
        ("found", rf"{_TOOL}(?:\.exe)?['\":]?(?:is|was|could|can|command)?not(?:be)?found"),
        ("find; locate; get", rf"(?:not|n't|failedto|unableto)(?:find|locate|get)['\"]?{_TOOL}"),
        ("nosuchfile", rf"nosuchfileordirectory:'.{{0,80}}{_TOOL}'"),
        # The toolkit's version is not the one that the code was built for, or needs.
        ("version", rf"{_PLATFORM}version\W?[\d.]+\)?(?:doesnotmatch|mismatch|isincompat|istooold)"),
        ("support; require", rf"(?:onlysupport|require)s?{_PLATFORM}(?:version)?(?:>=\d|[\d.]+(?:or|\+))"),
        # A GPU library or extension does not load.
        ("importerror:lib", rf"importerror:lib{_LIBRARY}"),
        (":undefinedsymbol", rf"{_LIBRARY}[\w.-]{{0,50}}:undefinedsymbol"),
        ("loading; dllload", rf"(?:errorloading.{{0,200}}\\|dllloadfailedwhileimporting){_LIBRARY}"),
        ("lib; .dll", rf"{_LIBRARY}[\w.-]{{0,30}}(?::cannotopen|:undefined|notfound|cannotbefound)"),
        ("not; to", rf"(?:not|failedto|unableto)(?:load|dlopen|open|locate).{{0,40}}{_LIBRARY}"),
        ("notfind", rf"notfind.{{0,3}}(?:lib)?{_LIBRARY}"),
        ("tensilelibrary", r"(?:cannotread|couldnotload).{0,200}tensilelibrary"),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "initialisation failed",
        """initialization error; status initialization failed; status not initialized; error not initialized;
        re-initialize cuda; driver initialization failed; cuda unknown error; cuda error: unknown error;
        failed call to cuinit; dnn library initialization; cudnn failed to initialize""",
        ("errorunknown", r"(?:cuda|hip)errorunknown"),
        ("init", rf"(?:failedto|unableto|not)initiali[sz]e(?:the)?(?:{_LIBRARY}|gpu|hip|rocm)"),
        ("initiali", rf"{_LIBRARY}(?:is|was|has)not(?:been)?initiali[sz]ed"),
        ("create", rf"(?:not|failedto|unableto)create{_LIBRARY}(?:handle|generator|context)"),
        codes=(3,),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "context lost", "context is destroyed; error deinitialized", codes=(709,)
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "interconnect failure",
        """nccl error; nccl system; nccl unhandled; nccl internal; nccl remote; nccl invalid; nccl failure;
        nccl communicator was aborted; rccl error; peer access is not supported; peer access unsupported""",
        ("nccl; nvshmem", r"nccloperation.{0,200}failed|nvshmem.{0,200}initfailed"),
        ("nccl", r"nccl\w{1,30}(?:\(.{0,200}\))?failed:(?:unhandled|internal|invalid|remote)"),
    ),
    _fault(
        Kind.CUDA_LAUNCH, LIBRARY_KERNEL_FAILED,
        """status execution failed; cufft exec failed; status mapping error; status internal error;
        status preexisting failure; miopen status unknown error; or in an error state;
        due to a previous error""",
        ("internalerror", r"cu(?:dnn|blas|solver|sparse|fft|rand)internalerror"),
        ("errorexecuting", r"errorexecutingcu(?:dnn|blas)\w{0,40}(?:forward|backward|gemm)"),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "kernel launch failed",
        "launch failed; launch failure; cuda kernel failed:",
        (":invalidargument", r"(?:(?:cuda|hip)(?:driver|runtime)?error|\[(?:cuda|hip)\]):invalidargument"),
        ("launch", r"(?:failedto|error|couldnot)launch(?:ing)?.{0,40}kernel"),
        ("launchkernel", r"launchkernel(?:\(.{0,300}\)'?)?(?:results|failed|returned)"),
    ),
)  # fmt: skip
# For the wordings that no fault above knows.
UNKNOWN_FAULTS = (
    _fault(
        Kind.GPU_ENVIRONMENT, "no usable device", "",
        ("device; gpu", rf"(?:gpu|(?:cuda|hip|rocm|opencl)device)s?{_ABSENT}|invalid(?:cuda|gpu)(?:device"
         rf"|id)"),
        ("device; gpu", rf"{_FAILED_TO}(?:find|detect|get)(?:an?y?)?(?:\w{{0,12}}gpu|(?:cuda|hip"
         rf"|rocm)\w{{0,12}}device)"),
        ("device", r"no(?:valid|usable|available|compatible|supported)?(?:cuda|hip|rocm"
         r"|opencl)[\w-]{0,12}device"),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "driver missing or too old", "",
        ("driver", rf"(?:cuda|nvidia|gpu)driver[\w().]{{0,24}}?(?:{_ABSENT}|older|tooold|notsupport"
         rf"|incompat)"),
    ),
    _fault(
        Kind.GPU_ENVIRONMENT, "GPU library missing or mismatched", "",
        ("n't; not; missing", rf"(?:{_LIBRARY}|cupy|rocm)(?:toolkit|runtime|librar\w{{1,3}}|home|path"
         rf"|installation)?{_ABSENT}"),
        ("missing", rf"missing['\"]?(?:lib)?(?:{_LIBRARY}|cupy)"),
        ("find; locate; detect", rf"{_FAILED_TO}(?:find|locate|(?:auto-?)?detect)(?:the|an?y?)?{_LIBRARY}"),
    ),
    _fault(
        Kind.CUDA_LAUNCH, "GPU call failed", "",
        ("error", r"(?:cuda|hip)(?:runtime|driver|api)?error(?:[:(]|at|in|encountered|code)(?!\w+status)"),
        ("errorencountered; statussuccess", r"(?:blas|dnn|solver)(?:errorencountered|statussuccess.?failed)"),
        ("error", r"[:=](?:cuda|hip)error\w"),
    ),
)  # fmt: skip
STICKY_FAULTS = frozenset(fault.name for fault in FAULTS if fault.sticky)

# Without one of these, "out of memory" or "launch failed" is not about a GPU.
_ABOUT_A_GPU = Wording(
    """cuda; gpu; rocm; cublas; cudnn; cusolver; cusparse; cufft; curand; cupy; nccl; rccl; nvidia; nvrtc;
    nvcc; nvml; libdevice; miopen; rocblas; hsa_; ptx; kernel; hardware limit; illegal memory access;
    unspecified launch; device-side; requested for launch; in an error state; invalid device;
    invalid configuration argument; xlaruntimeerror; jaxruntimeerror; invalid __global__; invalid __shared__;
    dnn library; mps backend; nvjitlink; rmm failure; outofmemoryerror: out of memory allocating;
    ur_result_error; pi_error_; cudbg_exception; no devices were found""",
    ("cl", r"\bcl(?:_device_not|_invalid_device|_platform_not|getplatformids)"),
    ("hip", r"\bhip"),
    ("unsupported arch", r"\.cuh?:"),
    ("blas ", r"\bblas \w+ launch"),
    ("cu", r"\bcu(?:init|mem|ctx|module|launch|stream|link|event)"),
)
_BY_CODE = {code: fault for fault in FAULTS for code in fault.codes}


def find_gpu_fault(words: str, comparison: Comparison | None = None) -> GpuFault | None:
    """The fault that an error's own lower-case message names or numbers."""
    if not _ABOUT_A_GPU.is_in(words):
        return None
    if named := _named_fault(words, FAULTS):
        return named
    status = find_status(words, comparison)
    numbered = _BY_CODE.get(status) if isinstance(status, int) else _named_fault(status or "", FAULTS)
    return numbered or _named_fault(words, UNKNOWN_FAULTS)


def _named_fault(words: str, faults: tuple[GpuFault, ...]) -> GpuFault | None:
    joined = words.replace(" ", "").replace("_", "")
    return next((fault for fault in faults if fault.wording.is_in(joined)), None)


def is_sticky(text: str) -> bool:
    """Whether this failure leaves its process unable to use the GPU again."""
    raised = find_raised(text)
    errors = (raised, raised.cause) if raised.cause else (raised,)
    return any((fault := find_gpu_fault(error.text.lower())) and fault.sticky for error in errors)
