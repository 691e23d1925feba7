// What the container and layout half promises, as constant expressions in plain C++.
#include <opus/opus.hpp>

using namespace opus;
template <typename A, typename B> constexpr bool same = std::is_same_v<remove_cvref_t<A>, B>;
#define TYPE_IS(expression, ...) static_assert(same<decltype(expression), __VA_ARGS__>)

static_assert(0x10_I == 16 && 0b101_I == 5 && 010_I == 8 && 1'000_I == 1000 && 0_I == 0);
TYPE_IS(7_I / 2_I + 1_I, number<4>);
TYPE_IS(-(3_I << 2_I), number<-12>);
static_assert(is_constant_v<const number<1>&> && is_constant_v<std::integral_constant<long, 2>> && !is_constant_v<int>);

static_assert(same<make_index_seq<0, 5, 2>, seq<0, 2, 4>> && same<make_index_seq<3, 0, -1>, seq<3, 2, 1>>);
static_assert(same<make_index_seq<0>, seq<>> && same<make_repeated_seq<7, 2>, seq<7, 7>>);
TYPE_IS(reduce_seq<minus>(seq<10, 3, 2>{}), seq<5>);
TYPE_IS(reduce_seq_mul(seq<>{}), seq<>);
static_assert(get<1>(seq<4, 5>{}) == 5 && seq<4, 5>::at(0_I) == 4 && seq<4, 5>{}[1] == 5 && size<seq<4, 5>>() == 2);

constexpr auto mixed = make_tuple(1, 2_I, 3.5, make_tuple(4L, _, 'c'));
static_assert(get<0>(mixed) == 1 && get<1>(mixed) == 2 && get<2>(mixed) == 3.5 && get<3, 2>(mixed) == 'c');
static_assert(get<0>(tuple<int, float>{}) == 0 && get<1>(tuple<int, long>{1u, 2}) == 2 && get<0>(tuple{5, 1_I}) == 5);
static_assert(std::is_empty_v<tuple<number<1>, tuple<number<1>>>> && sizeof(tuple<int, number<1>, int>) == 8);
static_assert(std::is_trivially_copyable_v<tuple<int, number<1>>>);
TYPE_IS(flatten_tuple(mixed), tuple<int, number<2>, double, long, underscore, char>);
static_assert(get<3>(flatten_tuple(mixed)) == 4 && get<4>(concat_tuple(mixed, make_tuple(9))) == 9);
static_assert(get<0>(reduce_tuple<minus>(make_tuple(10, 3_I, 2))) == 5 && embed(tuple{2, 3_I}, tuple{5_I, 7}) == 31);
TYPE_IS(embed_nested_tuple(tuple{tuple{1, 2}, make_tuple(3)}, tuple{make_tuple(4_I), make_tuple('5')}),
        tuple<tuple<int, int, number<4>>, tuple<int, char>>);
static_assert(tuple_count<underscore>(make_tuple(_, 1, _)) == 2 && is_static_tuple_v<tuple<number<1>, underscore>>);

static_assert(!std::is_constructible_v<tuple<int, int>, int, int, int> && tuple<float, void>::size() == 2);
static_assert(get<1>(make_tuple(fp8_t(1), 2)) == 2);
static_assert(make_array(make_layout(4_I, 8_I), make_layout(4_I, 8_I) + 3)[1](1, 1) == 12);

constexpr int bindings_and_writes() {
    auto t = make_tuple(1, 2_I, 3);
    get<2>(t) = 30;
    set_slice(t, make_tuple(10), 0_I, 1_I);
    const auto [a, b, c] = t;
    return a + b + c;
}
static_assert(bindings_and_writes() == 42);

constexpr int visited() {
    int digits = 0;
    const auto append = [&](auto... i) { ((digits = digits * 10 + i), ...); };
    static_for(append, 1_I, 6_I, 2_I);
    static_for(append, 9, 6, -2);
    static_ford<1, 2>(append);
    return digits;
}
static_assert(visited() == 135'97'0001);

static_assert(concat_array(make_array(1, 2), make_array(3), make_array(4, 5)) == make_array(1, 2, 3, 4, 5));
TYPE_IS(make_array(1, 2.0), array<double, 2>);
static_assert(sizeof(array<fp4_t, 7>) == 4 && sizeof(vector_t<fp6_t, 32>) == 24 && packed_bytes_v<int4_t, 3> == 2);
TYPE_IS(to_vector(array<i32x2_t, 3>{}), vector_t<int, 6>);
TYPE_IS(to_array(array<i32x2_t, 3>{}), array<int, 6>);
TYPE_IS(concat_vector(i32x2_t{}, i32x4_t{}, i32x2_t{}), i32x8_t);

static_assert(make_layout(make_tuple(128, 64))(4, 8) == 264 && make_layout(4_I, 8_I)(1, 2) == 10);
static_assert(make_layout(2, 3_I, 4, 5)(1, 1, 1, 1) == 86 && make_layout(seq<4, 8>{})(make_tuple(1, 2)) == 10);
TYPE_IS(make_layout<-1>(make_tuple(4_I, 8_I))(1_I, 2_I), number<10>);
TYPE_IS(make_layout(make_tuple(4_I, 8_I), make_tuple(1LL << 40, 1_I))(1, 2), long long);

constexpr tuple<tuple<y_dim, p_dim>, tuple<p_dim, y_dim>> dims;
constexpr auto shape = make_tuple(2_I, 4_I, 8_I, 4_I);
constexpr auto part = partition_layout(make_layout(make_tuple(8, 32), make_tuple(100, 1_I)), dims, shape, tuple{3, 5});
static_assert(part(1, 2) == (1 * 4 + 3) * 100 + 5 * 4 + 2 && part.stride<1>() == 100 && part.shape<2>() == 8);
static_assert((part + 7_I + 1)(0, 0) == 328 && layout_load_traits<decltype(part), 2>::r_elem == 4);
static_assert(layout_imm_offsets_v<decltype(make_layout_packed(shape, make_tuple(_, 0, 1_I, _)) + 9_I), 2>[3] == 143);
static_assert(get<0>(unfold_x_stride(dims, make_tuple(2, 4, 8, 4), make_tuple(100, 1))) == 400);
TYPE_IS(pickup_shape(shape, dims, y_dim{}), tuple<number<2>, number<4>>);
static_assert(get<1, 0>(unflatten_shape(make_tuple(2, 4, 8, 4), dims)) == 8);

// make_layout fills a layout's bytes itself, so it must agree with the constructors whatever padding the tuples have.
template <typename S, typename C> constexpr bool is_filled_as_constructed(S stride, C coord) {
    constexpr auto extents = make_tuple(2_I, 3_I, 2_I, 4_I);
    const auto cached = make_layout<2>(extents, stride, coord);
    const layout_cached<2, layout<decltype(extents), S, C>> built(extents, stride, coord);
    return cached.offsets == built.offsets && get<0>(cached.stride()) == 100 && get<1>(cached.coord()) == 2 &&
           cached(1, 1) == 150 && (make_layout(extents, stride, coord) + 5)(1, 2) == 155;
}
static_assert(is_filled_as_constructed(make_tuple(100L, 20, 8, 1_I), make_tuple(_, 2, 1, _)));
static_assert(is_filled_as_constructed(make_tuple(100L, 20L, 8_I, 1_I), make_tuple(_, 2, 1_I, _)));
static_assert(is_filled_as_constructed(make_tuple(100, 20_I, 8_I, 1_I), make_tuple(_, short(2), 1_I, _)));
static_assert(is_filled_as_constructed(make_tuple(100_I, 20_I, 8_I, 1_I), make_tuple(_, 2_I, 1_I, _)));
