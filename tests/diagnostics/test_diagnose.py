import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from check_data import grouped, sample, with_separating_dummy
from scipy import sparse

import mislogit as ml


def only_finding(fit):
    (finding,) = ml.diagnose(fit).findings
    return finding


def test_right_models_seldom_raise_an_alarm():
    assert sum(not ml.diagnose(ml.fit(*sample(200, seed=seed))).ok for seed in range(100)) <= 10


@pytest.mark.parametrize(
    ("extra", "term"), [(lambda X: X[:, 2] ** 2, "I(c**2)"), (lambda X: X[:, 1] * X[:, 2], "b:c")]
)
def test_a_missing_term_is_named_and_adding_it_clears_the_report(extra, term):
    X, y = sample(1000, extra=extra)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    finding = only_finding(ml.fit("y ~ a + b + c", frame))
    assert (finding.kind, finding.next_call) == ("wrong_model", f'mislogit.fit("... + {term}", ...)')
    assert ml.diagnose(ml.fit(f"y ~ a + b + c + {term}", frame)).ok


def test_the_suggestion_suits_factors_odd_names_and_arrays():
    X, y = sample(1000, extra=lambda X: 1.5 * X[:, 1] * (X[:, 2] > 0))
    frame = pd.DataFrame({"a": X[:, 0], "body mass": X[:, 1], "arm": np.where(X[:, 2] > 0, "u", "v"), "y": y})
    for fit in (ml.fit(frame, "y"), ml.fit("y ~ a + `body mass` + arm", frame)):
        assert only_finding(fit).next_call == 'mislogit.fit("... + `body mass`:arm", ...)'
    assert ml.diagnose(ml.fit("y ~ a + `body mass` + arm + `body mass`:arm", frame)).ok
    fit = ml.fit(np.c_[X[:, 0], X[:, :2], X[:, 2] > 0], y, collinear="drop")
    assert only_finding(fit).next_call == "mislogit.fit(np.c_[X, X[:, 2] * X[:, 3]], ...)"


def test_a_wrong_link_is_named():
    X, _ = sample(5000)
    y = np.random.default_rng(1).exponential(size=5000) < np.exp(X @ [1, -0.7, 0.5])
    finding = ml.diagnose(ml.fit(X, y, cov="model")).findings[-1]
    assert 'link="cloglog"' in finding.next_call
    assert 'cov="robust"' in finding.message
    assert ml.diagnose(ml.fit(X, y, link="cloglog")).ok


def test_separation():
    X, y = sample()
    with pytest.warns(ml.SeparationWarning):
        finding = only_finding(ml.fit(with_separating_dummy(X, y), y))
    assert finding.kind == "separation"
    assert "x3" in finding.message
    assert np.array_equal(finding.rows, np.flatnonzero(y)[:4])
    complete = ml.diagnose(ml.fit(X, X[:, 0] > 0, method="firth"))
    assert (complete.kinds, list(complete.skipped)) == (("separation",), ["wrong_model"])


def test_too_many_predictors():
    finding = only_finding(ml.fit(*sample(400, 60)))
    assert finding.kind == "too_many_predictors"
    assert "highdim_correct" in finding.next_call
    assert "firth" in only_finding(ml.fit(*sample(600, 15, extra=lambda X: -3.6))).next_call


@pytest.mark.parametrize("rows", [[7], [7, 20, 100]])
@pytest.mark.parametrize("wild", [12, 999])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "firth"},
        {"method": "flac"},
        {"link": "probit"},
        {"cluster": np.arange(300) // 10},
        {"sampling_weights": 1 + np.arange(300) % 3},
    ],
)
def test_wild_rows_are_found_though_they_mask_themselves(rows, wild, options):
    X, y = sample()
    X[rows, 0], y[rows], X[3, 1] = wild, 0, np.nan
    finding = ml.diagnose(ml.fit(X, y, missing="drop", **options)).findings[0]
    assert (finding.kind, finding.rows.tolist()) == ("influential_rows", rows)


def test_every_kind_of_fit_gets_a_report():
    X, y = sample()
    (cells, events, trials), _ = grouped()
    for fit in (
        ml.fit(sparse.csr_array(X), y),
        ml.fit(X + 1.7e9, y, cov=None),
        ml.fit(X[:, 1:], y, offset=X[:, 0]),
        ml.fit(X, y, method="flic"),
        ml.fit(cells, events, trials=trials),
        ml.fit(X[:, :0], y),
        ml.fit(X[:, 0] > 0, y),
    ):
        report = ml.diagnose(fit)
        assert report.ok
        assert not report.skipped


def test_a_check_that_is_not_valid_is_said_to_be_skipped():
    X, y = sample()
    report = pickle.loads(pickle.dumps(ml.diagnose(ml.fit(X, y, cluster=np.arange(300) // 10))))
    assert "clusters" in report.skipped["wrong_model"]
    assert "Not checked: wrong model" in repr(report)
    assert report.to_frame().empty
    with pytest.raises(ml.InputError, match="without_data"):
        ml.diagnose(ml.fit(X, y).without_data())


def test_memory_is_a_few_numbers_a_row():
    fit = ml.fit(*sample(100_000, 20))
    tracemalloc.start()
    ml.diagnose(fit, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 8 * 20
