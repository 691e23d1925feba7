// Fences by scope, and accesses that should not stay in the caches.
#pragma once

namespace opus::wave {

// The threads that a fence orders memory for. Without clusters, a workgroup is its own cluster.
enum class scope { wave, workgroup, cluster, device, system };
enum class order { acquire, release, acq_rel, seq_cst };

// The builtin takes neither argument from a template parameter.
#define OPUS_FENCE(name)                                           \
    switch (Order) {                                               \
        case order::acquire:                                       \
            return __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, name); \
        case order::release:                                       \
            return __builtin_amdgcn_fence(__ATOMIC_RELEASE, name); \
        case order::acq_rel:                                       \
            return __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, name); \
        case order::seq_cst:                                       \
            return __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, name); \
    }

template <scope Scope, order Order = order::acq_rel> OPUS_INLINE OPUS_D void fence() {
    constexpr int reach = int(Scope);
    if constexpr (reach == int(scope::wave)) {
        OPUS_FENCE("wavefront")
    } else if constexpr (reach == int(scope::system)) {
        OPUS_FENCE("")
    } else if constexpr (reach == int(scope::device)) {
        OPUS_FENCE("agent")
    } else if constexpr (reach == int(scope::cluster) && OPUS_HAS_CLUSTERS) {
        OPUS_FENCE("cluster")
    } else {
        OPUS_FENCE("workgroup")
    }
}
#undef OPUS_FENCE

// Lets the lanes of a wave pass data through LDS. It costs no instruction.
OPUS_INLINE OPUS_D void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

}  // namespace opus::wave

namespace opus::impl {

// The builtins take only numbers and vectors, so another type goes in the widest pieces that its alignment allows.
template <typename T> struct access_pieces {
    static constexpr int bytes = alignof(T) < 16 ? alignof(T) : 16, count = sizeof(T) / bytes;
    using unit = choose<bytes == 1, unsigned char, choose<bytes == 2, unsigned short, unsigned>>;
    using type [[gnu::may_alias]] = vector_t<unit, bytes / sizeof(unit)>;
};
template <typename T> inline constexpr bool is_one_access = !__is_class(T) && !__is_union(T) && !__is_enum(T);

}  // namespace opus::impl

namespace opus::wave {

template <typename T> OPUS_INLINE OPUS_D T load_nontemporal(const T* from) {
    static_assert(__is_trivially_copyable(T), "wave::load_nontemporal takes a trivially copyable type");
    if constexpr (impl::is_one_access<T>) {
        return __builtin_nontemporal_load(from);
    } else {
        using pieces = impl::access_pieces<T>;
        typename pieces::type loaded[pieces::count];
        OPUS_UNROLL for (int i = 0; i < pieces::count; ++i) {
            loaded[i] = __builtin_nontemporal_load(reinterpret_cast<const typename pieces::type*>(from) + i);
        }
        return __builtin_bit_cast(T, loaded);
    }
}

template <typename T> OPUS_INLINE OPUS_D void store_nontemporal(T* to, const typename remove_cvref<T>::type& value) {
    static_assert(__is_trivially_copyable(T), "wave::store_nontemporal takes a trivially copyable type");
    if constexpr (impl::is_one_access<T>) {
        __builtin_nontemporal_store(value, to);
    } else {
        using pieces = impl::access_pieces<T>;
        typename pieces::type stored[pieces::count];
        __builtin_memcpy(stored, &value, sizeof(T));
        OPUS_UNROLL for (int i = 0; i < pieces::count; ++i) {
            __builtin_nontemporal_store(stored[i], reinterpret_cast<typename pieces::type*>(to) + i);
        }
    }
}

}  // namespace opus::wave
