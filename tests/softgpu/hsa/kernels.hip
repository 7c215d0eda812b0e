// Kernels for the tests of the HSA runtime.
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))

DEVICE int table[4] = {10, 20, 30, 40};
DEVICE int* entry = &table[2];

KERNEL add(int* values, int amount) { values[__builtin_amdgcn_workitem_id_x()] += amount; }

KERNEL read_through_relocation(int* result) { *result = *entry; }

KERNEL wait_for(int* flag) {
    while (__hip_atomic_load(flag, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM) == 0) __builtin_amdgcn_s_sleep(1);
}

/// Ends only if all its workgroups run at once.
KERNEL meet(int* arrived, int workgroups) {
    __hip_atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (__hip_atomic_load(arrived, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < workgroups) {
        __builtin_amdgcn_s_sleep(1);
    }
}
