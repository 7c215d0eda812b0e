"""What C headers cannot say about their types and parameters. Names are regular expressions, matched in full."""

from dataclasses import dataclass

# Types that are shown in a way of their own, as a format::Kind.
SPECIAL_TYPES = {
    r"CUdeviceptr(_v\d)?|CUtexObject|CUsurfObject|CUmemGenericAllocationHandle|CUgraphConditionalHandle": "address",
    r"CUuuid": "uuid",
    r"CUipcEventHandle|CUipcMemHandle|CUmemPoolPtrExportData|CUmemFabricHandle": "bytes",
}
# Complete structs that are nonetheless private: a pointer to one is a handle.
OPAQUE_STRUCTS = r"FILE|\w+Opaque_t"
# Fields that hold nothing.
PADDING = r"_?(reserved\d*|pad|padding|internal_padding|oversize)"
# Structs that are shown as their last field alone.
WRAPPERS = r"CUlaunchAttribute(_st)?"

# Pointers that are shown as addresses, by function or struct and by name.
NOT_FOLLOWED = [
    (r".*", r"kernelParams|extra"),
    (r".*", r"phGraph_out|dstActBytes|caller_info"),
    (r"dark::.*", r"answer|unused"),
    (r"cuPointerGetAttributes|cuMemRangeGetAttributes", r"data"),
    (r"cuGraphInstantiate.*", r"logBuffer|phErrorNode"),  # Set only on failure,
    (r"cuMem.*Batch.*", r"failIdx|errorIndex"),
    (r"cuStreamGetCaptureInfo.*", r"(id|graph|dependencies|edgeData|numDependencies)_out"),  # or only in a capture.
    (r"cuTensorMapEncode.*", r"globalStrides|pixelBox.*Corner"),  # Shorter than the rank.
    (r"cudnnCTCLoss_v8|cudnnGetCTCLossWorkspaceSize", r"labels|labelLengths|inputLengths"),
    (r"cudnn.*", r"dev[A-Z].*|host[A-Z].*|(lo|hi)WinIdx"),
    (r"cublasXt.*", r"deviceId"),
]
# In the libraries, a pointer to numbers of these types may be device memory.
LIBRARY_DATA = r"float|double|float2|double2|cu(Float|Double)?Complex|cufft(Double)?(Real|Complex)|char"
# So may integers and pointers to pointers in these functions: pivots, sparse indices, batches and results.
COMPUTES_ON_INTEGERS = r"(cublas(?!Lt)|cusparse)(?!.*Get|Alloc|Create(?!Identity|Const|Csr|Csc|Coo)).*"
HOST_INTEGERS = r"(?i:p?bufferSize.*|.*SizeInBytes|nnzTotalHostPtr)"

# Inputs that the header leaves without `const`. Like other inputs, they are shown after a failed call too.
INPUTS = r"options|optionValues|jitOptions(Values)?|libraryOptions|libraryOptionValues|paramArray|attributes"

# A pointer is to an array if one of these siblings exists beside it: the first that does gives the length.
LENGTHS = {
    r"name|pciBusId": ["len"],
    r"message": ["max_size"],
    r"buffer": ["size"],
    r"options|optionValues": ["numOptions"],
    r"jitOptions(Values)?": ["numJitOptions"],
    r"libraryOptions|libraryOptionValues": ["numLibraryOptions"],
    r"functions": ["numFunctions"],
    r"kernels": ["numKernels"],
    r"capabilities|operations|dsts|srcs|sizes|dptrs|mapInfoList|desc|map|paramArray": ["count"],
    r"attrs|attrsIdxs": ["numAttrs"],
    r"attributes|dataSizes": ["numAttributes"],
    r"opList": ["numOps"],
    r"prefetchLocs|prefetchLocIdxs": ["numPrefetchLocs"],
    r"extSemArray|paramsArray": ["numExtSems", "numParams", "count"],
    r"launchParamsList": ["numDevices"],
    r"dependencies|dependencyData|from|to|edgeData": ["numDependencies", "numEdges", "numDependentNodes"],
    r"dependentNodes": ["numDependentNodes"],
    r"nodes": ["numNodes"],
    r"rootNodes": ["numRootNodes"],
    r"resources": ["count", "nbResources"],
    r"result": ["nbGroups"],
    r"accessDescs": ["accessDescCount"],
    r"execAffinityParams": ["numExecAffinityParams"],
    r"gpuPairs": ["gpuPairsCount"],
    r"globalDim|boxDim|elementStrides": ["tensorRank"],
    r"pCudaDevices": ["pCudaDeviceCount"],
    r"heuristicResultsArray|algoIdsArray": ["returnAlgoCount"],
    r"perfResults": ["returnedAlgoCount"],
    r"seqLengthArray": ["seqLengthArraySize", "batchSize"],
    r"\w+A|axes": ["nbDims", "arrayLength", "nbDimsRequested"],
    r"arrayOfElements": ["elementCount"],
    r"n|inembed|onembed": ["rank"],
}
# A length that is an output may exceed the room that the caller gave.
CAPACITIES = {
    "pCudaDeviceCount": "cudaDeviceCount",
    "returnAlgoCount": "requestedAlgoCount",
    "returnedAlgoCount": "requestedAlgoCount",
    "nbDims": "nbDimsRequested",
    "arrayLength": "arrayLengthRequested",
    "elementCount": "requestedElementCount",
    "seqLengthArraySize": "seqLengthSizeRequested",
    "batchSize": "arrayLengthRequested",
}


@dataclass(frozen=True)
class Union:
    """Which member of a union is active."""

    tag: str  # The sibling that says so.
    members: dict[str, str]  # From the end of the tag's name, after an underscore. The first match counts.
    kind: str = "choice"


_VALUE_WIDTH = Union("operation", {"32": "value", "64": "value64"})
_LAUNCH_ATTRIBUTE = Union(
    "id|attr",
    {
        "ACCESS_POLICY_WINDOW": "accessPolicyWindow",
        "COOPERATIVE": "cooperative",
        "SYNCHRONIZATION_POLICY": "syncPolicy",
        "PREFERRED_CLUSTER_DIMENSION": "preferredClusterDim",
        "CLUSTER_DIMENSION": "clusterDim",
        "CLUSTER_SCHEDULING_POLICY_PREFERENCE": "clusterSchedulingPolicyPreference",
        "PROGRAMMATIC_STREAM_SERIALIZATION": "programmaticStreamSerializationAllowed",
        "PROGRAMMATIC_EVENT": "programmaticEvent",
        "PRIORITY": "priority",
        "MEM_SYNC_DOMAIN_MAP": "memSyncDomainMap",
        "MEM_SYNC_DOMAIN": "memSyncDomain",
        "LAUNCH_COMPLETION_EVENT": "launchCompletionEvent",
        "DEVICE_UPDATABLE_KERNEL_NODE": "deviceUpdatableKernelNode",
        "PREFERRED_SHARED_MEMORY_CARVEOUT": "sharedMemCarveout",
        "NVLINK_UTIL_CENTRIC_SCHEDULING": "nvlinkUtilCentricScheduling",
    },
    kind="attribute",
)

# Keyed by one member that only this union has, or by several where none is unique.
UNIONS = {
    "cooperative": _LAUNCH_ATTRIBUTE,
    "value64": _VALUE_WIDTH,
    "waitValue": Union(
        "operation",
        {
            r"WAIT_VALUE_\d+": "waitValue",
            r"WRITE_VALUE_\d+": "writeValue",
            "FLUSH_REMOTE_WRITES": "flushRemoteWrites",
            "BARRIER": "memoryBarrier",
        },
    ),
    "overBudget": Union("type", {"OVER_BUDGET": "overBudget"}),
    "smCount": Union("type", {"SM_COUNT": "smCount"}),
    "sm": Union("type", {"SM": "sm"}),
    "pitch2D": Union(
        "resType", {"MIPMAPPED_ARRAY": "mipmap", "ARRAY": "array", "LINEAR": "linear", "PITCH2D": "pitch2D"}
    ),
    "nvSciBufObject": Union("type", {"FD": "fd", "NVSCIBUF": "nvSciBufObject", "(WIN32|D3D1).*": "win32"}),
    "nvSciSyncObj": Union("type", {"FD": "fd", "NVSCISYNC": "nvSciSyncObj", "(WIN32|D3D1).*": "win32"}),
    "mipmap array": Union("resourceType", {"MIPMAPPED_ARRAY": "mipmap", "ARRAY": "array"}),
    "miptail": Union("subresourceType", {"SPARSE_LEVEL": "sparseLevel", "MIPTAIL": "miptail"}),
    "memHandle": Union("memHandleType", {"GENERIC": "memHandle"}),
    "ptr array": Union("type", {"POINTER": "ptr", "ARRAY": "array"}),
    "pPitch": Union("frameType", {"ARRAY": "pArray", "PITCH": "pPitch"}),
    "conditional": Union(
        "type",
        {
            "KERNEL": "kernel",
            "MEMCPY": "memcpy",
            "MEMSET": "memset",
            "HOST": "host",
            "TYPE_GRAPH": "graph",
            "WAIT_EVENT": "eventWait",
            "EVENT_RECORD": "eventRecord",
            "EXT_SEMAS_SIGNAL": "extSemSignal",
            "EXT_SEMAS_WAIT": "extSemWait",
            "MEM_ALLOC": "alloc",
            "MEM_FREE": "free",
            "BATCH_MEM_OP": "memOp",
            "CONDITIONAL": "conditional",
        },
    ),
}

# Void pointers whose elements' type a sibling gives. The members here are C types.
VARIANTS = {
    "arrayOfElements": Union(
        "attributeType",
        {
            "HANDLE|VOID_PTR|BACKEND_DESCRIPTOR": "void *",
            "BOOLEAN|CHAR": "unsigned char",
            "INT32": "int32_t",
            "INT64": "int64_t",
            "FLOAT": "float",
            "DOUBLE": "double",
            "FRACTION": "cudnnFraction_t",
            "DATA_TYPE": "cudnnDataType_t",
            "CONVOLUTION_MODE": "cudnnConvolutionMode_t",
            "HEUR_MODE": "cudnnBackendHeurMode_t",
            "KNOB_TYPE": "cudnnBackendKnobType_t",
            "NAN_PROPOGATION": "cudnnNanPropagation_t",
            "NUMERICAL_NOTE": "cudnnBackendNumericalNote_t",
            "BEHAVIOR_NOTE": "cudnnBackendBehaviorNote_t",
            "LAYOUT_TYPE": "cudnnBackendLayoutType_t",
            "ATTRIB_NAME": "cudnnBackendAttributeName_t",
            "POINTWISE_MODE": "cudnnPointwiseMode_t",
            "GENSTATS_MODE": "cudnnGenStatsMode_t",
            "BN_FINALIZE_STATS_MODE": "cudnnBnFinalizeStatsMode_t",
            "REDUCTION_OPERATOR_TYPE": "cudnnReduceTensorOp_t",
            "TENSOR_REORDERING_MODE": "cudnnBackendTensorReordering_t",
            "RESAMPLE_MODE": "cudnnResampleMode_t",
            "PADDING_MODE": "cudnnPaddingMode_t",
            "SIGNAL_MODE": "cudnnSignalMode_t",
            "NORM_MODE": "cudnnBackendNormMode_t",
            "NORM_FWD_PHASE": "cudnnBackendNormFwdPhase_t",
            "RNG_DISTRIBUTION": "cudnnRngDistribution_t",
            "MOE_GROUPED_MATMUL_MODE": "cudnnMoeGroupedMatmulMode_t",
        },
        kind="variant",
    ),
}
