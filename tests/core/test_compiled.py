import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_psrl._compiled import elementary, marsaglia, xoshiro
from bayes_psrl._compiled.lanes import cast, gather, load, scatter, store, transpose, where
from bayes_psrl._compiled.philox import generator, philox
from bayes_psrl._compiled.tiles import pack, unpack


@numba.njit
def scalar_and_vector_philox(seed, c, scalar, vector):
    lanes = (
        cast(c[0], np.uint64),
        cast(c[1], np.uint64),
        cast(c[2], np.uint64),
        cast(c[3], np.uint64),
    )
    for i in range(4):
        scalar[i] = philox(seed, c)[i]
        store(vector[i], 0, philox(seed, lanes)[i])


@pytest.mark.parametrize(
    ("key", "counter", "answer"),
    [  # the known answers that Salmon et al. publish with Random123
        (0, (0,) * 4, (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        (2**64 - 1, (2**32 - 1,) * 4, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            0x299F31D0_A4093822,
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_philox_gives_its_known_answers(key, counter, answer):
    scalar, vector = np.empty(4, np.uint32), np.empty((4, 16), np.uint32)
    scalar_and_vector_philox(np.uint64(key), tuple(map(np.uint64, counter)), scalar, vector)
    assert tuple(scalar) == answer
    assert (answer == vector.T).all()


@numba.njit
def run_streams(start, out):
    state = load(start, 0), load(start, 16), load(start, 32), load(start, 48)
    for at in range(0, out.size, 16):
        word, state = xoshiro.step(state)
        store(out, at, word)


def test_xoshiro_gives_its_known_answers():
    """Those of its authors' program from the state 1, 2, 3, 4, as rand_xoshiro lists them."""
    answer = 641, 1573767, 3222811527, 3517856514, 836907274, 4247214768, 3867114732, 1355841295
    out = np.empty((8, 16), np.uint32)
    run_streams(np.arange(1, 5, dtype=np.uint32).repeat(16), out)
    assert (answer == out.T).all()


@numba.njit
def both_tests(shape, z, words, quick, exact):
    yes = cast(1, np.float32)
    for at in range(0, len(z), 16):
        _, d, y = marsaglia.propose(cast(shape, np.float32), load(z, at))
        store(quick, at, where(marsaglia.surely_passes(load(z, at), y, load(words, at)), yes, 0))
        store(exact, at, where(marsaglia.passes(d, y, load(words, at)), yes, 0))


@pytest.mark.parametrize("shape", [1, 1.5, 2, 7, 100, 1e4])
def test_gamma_proposals_pass_where_the_papers_formula_says(shape):
    """Over a grid of normals, and of uniforms that crowd towards 1, where the tests decide."""
    z, u = np.meshgrid(np.linspace(-6.6, 6.6, 400), 1 - np.geomspace(1e-5, 0.999, 400))
    z, u = z.ravel().astype(np.float32), u.ravel()
    quick, exact = np.empty((2, z.size), np.float32)
    both_tests(shape, z, (u * 2**32).astype(np.uint32), quick, exact)
    d, x = shape - 1 / 3, z.astype(float)
    v = np.maximum(1 + x / np.sqrt(9 * d), 1e-100) ** 3
    margin = x**2 / 2 + d - d * v + d * np.log(v) - np.log(u)
    logged = np.abs(v ** (1 / 3) - 1) > 1 / 17  # there, the rounding of 1 + y counts 3d times
    clear = np.abs(margin) > 2e-7 * (1 + 3 * d * logged) - 1e-5 * np.log(u)
    assert clear.mean() > 0.99
    assert_array_equal(exact[clear], margin[clear] > 0)
    assert not quick[margin < -1e-7].any()
    assert quick[margin > -0.9 * np.log(u)].all()  # so that few tries need the exact test


@numba.njit
def move_about(source, offsets, gathered, scattered, transposed):
    store(gathered, 0, gather(source, 3, 5))
    scatter(scattered, load(offsets, 0), load(source, 0))
    transpose(source, 0, 16, transposed, 0, 16)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_gather_scatter_and_transpose(dtype):
    source = np.arange(256, dtype=dtype).reshape(16, 16)
    offsets = np.array([*range(12, -1, -1), 0, 0, 0], np.uint32)
    gathered, scattered, transposed = np.empty(16, dtype), np.empty(13), np.empty_like(source)
    move_about(source, offsets, gathered, scattered, transposed)
    assert_array_equal(gathered, source.ravel()[3::5][:16])
    assert_array_equal(scattered, np.arange(12, -1, -1))
    assert_array_equal(transposed, source.T)


@numba.njit
def log_and_exp(x, logs, exps):
    for at in range(0, len(x), 16):
        store(logs, at, elementary.log(load(x, at)))
        store(exps, at, elementary.exp(0 - load(x, at), exps))


@pytest.mark.parametrize(("dtype", "largest"), [(np.float32, 40), (np.float64, 690)])
def test_log_and_exp_are_good_to_rounding(dtype, largest):
    x = np.geomspace(1e-10, largest, 16_000).astype(np.float32)
    logs, exps, exact = np.empty_like(x), np.empty(len(x), dtype), x.astype(float)
    log_and_exp(x, logs, exps)
    assert_allclose(logs, np.log(exact), rtol=4e-7)
    assert (np.abs(np.log(exps.astype(float)) + exact) < 3e-7 * (1 + exact)).all()


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 4, 4, 4), (3, 17, 3, 5)])
def test_tiles_hold_every_cell(shape):
    rows = np.random.default_rng(0).random(shape)
    assert_array_equal(unpack(pack(rows), *shape[1:3]), rows)


def test_users_generators_follow_their_seed_and_can_spawn():
    assert generator(1).random() == generator(1).random() != generator(2).random()
    first, second = generator(1).spawn(2)
    assert generator(1).spawn(1)[0].random() == first.random() != second.random()
