import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayes_psrl._compiled import elementary
from bayes_psrl._compiled.lanes import cast, load, store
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
        scalar[i] = philox(seed, c, c)[0][i]
        store(vector[i], 0, philox(seed, lanes, lanes)[1][i])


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
