"""``check_model``: does a model keep the protocol, and is its posterior the right one?"""

from collections.abc import Callable

from numpy.typing import ArrayLike

from ... import _checks as checks
from ...mdp import Layout
from ..protocol import Model, require
from . import calibration, contract, optional
from .report import Failed, ModelCheckError, Outcome, Report, Skipped
from .subject import Subject

__all__ = ["ModelCheckError", "Report", "check_model"]

Check = Callable[[Subject], str | None]

# Every later check relies on these, so the first that fails ends the examination.
_BASICS: dict[str, Check] = {
    "shapes and row sums": contract.valid_draws,
    "seeding": contract.seeding,
    "immutability": contract.immutability,
}
_OTHERS: dict[str, Check] = {
    "thread safety": contract.thread_safety,
    "one batch against many": contract.batches,
    "independent draws": contract.independence,
    "mean": optional.mean,
    "log_evidence": optional.log_evidence,
    "sample_seeded": optional.sample_seeded,
    "simulate_rewards": optional.simulate_rewards,
    "sample_with_diagnostics": optional.sample_with_diagnostics,
    "calibration of transitions": calibration.of_transitions,
    "calibration of rewards": calibration.of_rewards,
    "calibration of other quantities": calibration.of_others,
    "response to rewards": calibration.response_to_rewards,
}


def check_model(
    model: Model,
    n_states: int,
    n_actions: int,
    *,
    simulations: int | None = None,
    allowed: ArrayLike | None = None,
    seed: int = 0,
) -> Report:
    """Test a model at one size, and return a report that also says what had to be skipped.

    Beside the protocol, it tests the posterior by simulation-based calibration (Talts et al.
    2018, with the data-dependent quantities of Modrák et al. 2023). Rewards are simulated by the
    model's ``simulate_rewards``, or else as Gaussian with the ``noise_sd`` that it draws or has
    as an attribute. A right model fails on fewer than one seed in 1,000.

    Args:
        simulations: how many worlds to calibrate on; 400 by default, or 150 under MCMC.
        allowed: ``[S, A]`` mask. Other pairs yield no data, and their draws may hold anything.

    Raises:
        ModelCheckError: a ValueError whose message is the report, if any check fails.
    """
    require(model, "condition", "sample")
    if simulations is not None:
        simulations = checks.integer("simulations", simulations, 2)
    layout = Layout(n_states, n_actions, allowed=allowed)
    subject = Subject(model, layout, simulations, checks.integer("seed", seed, 0))

    outcomes: dict[str, Outcome] = {}
    broken, cause = None, None
    for name, check in (_BASICS | _OTHERS).items():
        try:
            if broken:
                raise Skipped(f'it relies on "{broken}"')
            outcomes[name] = Outcome("passed", check(subject) or "")
        except Skipped as reason:
            outcomes[name] = Outcome("skipped", str(reason))
        except Failed as reason:
            outcomes[name] = Outcome("failed", str(reason))
        except Exception as error:  # from the model's own code, whose traceback is kept
            outcomes[name] = Outcome("failed", f"{type(error).__name__}: {error}")
            cause = cause or error
        if name in _BASICS and outcomes[name].status == "failed":
            broken = name

    report = Report(f"{type(model).__name__}, {n_states} states, {n_actions} actions", outcomes)
    if report.failed:
        raise ModelCheckError(report) from cause
    return report
