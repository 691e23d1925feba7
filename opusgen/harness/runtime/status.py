"""HIP's error codes."""

from enum import IntEnum


class Status(IntEnum):
    """`hipError_t`. Programs print the texts."""

    text: str

    def __new__(cls, code: int, text: str = "") -> "Status":
        status = int.__new__(cls, code)
        status._value_, status.text = code, text
        return status

    Success = 0, "no error"
    InvalidValue = 1, "invalid argument"
    OutOfMemory = 2, "out of memory"
    NotInitialized = 3, "initialization error"
    InvalidConfiguration = 9, "invalid configuration argument"
    InvalidPitchValue = 12, "invalid pitch argument"
    InvalidSymbol = 13, "invalid device symbol"
    InvalidDevicePointer = 17, "invalid device pointer"
    InvalidMemcpyDirection = 21, "invalid copy direction for memcpy"
    MissingConfiguration = 52, "__global__ function call is not configured"
    InvalidDeviceFunction = 98, "invalid device function"
    NoDevice = 100, "no ROCm-capable device is detected"
    InvalidDevice = 101, "invalid device ordinal"
    InvalidImage = 200, "device kernel image is invalid"
    InvalidContext = 201, "invalid device context"
    NoBinaryForGpu = 209, "no kernel image is available for execution on the device"
    UnsupportedLimit = 215, "limit is not supported on this architecture"
    FileNotFound = 301, "file not found"
    InvalidHandle = 400, "invalid resource handle"
    NotFound = 500, "named symbol not found"
    NotReady = 600, "device not ready"
    IllegalAddress = 700, "an illegal memory access was encountered"
    LaunchOutOfResources = 701, "too many resources requested for launch"
    ContextIsDestroyed = 709, "context is destroyed"
    Assert = 710, "device-side assert triggered"
    HostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped"
    HostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region"
    LaunchFailure = 719, "unspecified launch failure"
    CooperativeLaunchTooLarge = 720, "too many blocks in cooperative launch"
    NotSupported = 801, "operation not supported"
    Unknown = 999, "unknown error"

    # No call gives these here, but a program may ask for their names.
    Deinitialized = 4
    ProfilerDisabled = 5
    ProfilerNotInitialized = 6
    ProfilerAlreadyStarted = 7
    ProfilerAlreadyStopped = 8
    InsufficientDriver = 35
    PriorLaunchFailure = 53
    ContextAlreadyCurrent = 202
    MapFailed = 205
    UnmapFailed = 206
    ArrayIsMapped = 207
    AlreadyMapped = 208
    AlreadyAcquired = 210
    NotMapped = 211
    NotMappedAsArray = 212
    NotMappedAsPointer = 213
    ECCNotCorrectable = 214
    ContextAlreadyInUse = 216
    PeerAccessUnsupported = 217
    InvalidKernelFile = 218
    InvalidGraphicsContext = 219
    InvalidSource = 300
    SharedObjectSymbolNotFound = 302
    SharedObjectInitFailed = 303
    OperatingSystem = 304
    IllegalState = 401
    LaunchTimeOut = 702
    PeerAccessAlreadyEnabled = 704
    PeerAccessNotEnabled = 705
    SetOnActiveProcess = 708
    StreamCaptureUnsupported = 900
    StreamCaptureInvalidated = 901
    StreamCaptureMerge = 902
    StreamCaptureUnmatched = 903
    StreamCaptureUnjoined = 904
    StreamCaptureIsolation = 905
    StreamCaptureImplicit = 906
    CapturedEvent = 907
    StreamCaptureWrongThread = 908
    GraphExecUpdateFailure = 910
    InvalidChannelDescriptor = 911
    InvalidTexture = 912
    RuntimeMemory = 1052
    RuntimeOther = 1053


class Refused(Exception):
    """A call fails with this status, as it would on a GPU."""

    def __init__(self, status: Status) -> None:
        self.status = status


class HostFault(Exception):
    """A bug in a call that the host makes. `kind` is as a `KernelFault`'s."""

    def __init__(self, kind: str, problem: str) -> None:
        self.kind = kind
        self.problem = problem


def require(condition: object, status: Status = Status.InvalidValue) -> None:
    """Fail the call unless the condition holds."""
    if not condition:
        raise Refused(status)
