import shutil
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import optimize, stats

from simstudy import api
from simstudy.settings import InputError

SMALL = {"replicates": 20, "workers": 1}


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "my examples")


def run(examples, study, **overrides):
    return api.run(examples / study, {**SMALL, "out": examples / "out", **overrides}, page=False)


def estimate(results, method, measure):
    return results.summary.query("method == @method and measure == @measure").iloc[-1]


def test_editing_a_function_recomputes_only_its_results(examples):
    def shelves():
        return len({path.parent for path in examples.glob("out/store/*/*/*.parquet")})

    source = examples / "my_method.py"
    overrides = {"effect.size": 0.2, "adjusted": False}
    first = run(examples, "my_method.yaml", **overrides)
    assert estimate(first, "mine", "auc").estimate > 0.9
    source.write_text(source.read_text() + "\n\n# A comment.\n")
    assert run(examples, "my_method.yaml", **overrides).computed == 0
    source.write_text(source.read_text().replace("return np.sum", "return -np.sum"))
    second = run(examples, "my_method.yaml", **overrides)
    assert shelves() == 4
    assert estimate(second, "mine", "auc").estimate == pytest.approx(1 - estimate(first, "mine", "auc").estimate)


def test_editing_an_imported_module_recomputes_too(examples):
    (examples / "sign_of_it.py").write_text("SIGN = 1\n")
    (examples / "m.py").write_text("import sign_of_it\ndef f(sample, rng):\n    return [sign_of_it.SIGN]\n")
    overrides = {"methods": ["f"], "method.f.target": str(examples / "m.py:f")}
    run(examples, "my_generator.yaml", **overrides)
    (examples / "sign_of_it.py").write_text("SIGN = -1\n")
    assert run(examples, "my_generator.yaml", **overrides).computed == 40
    assert api.load_store(examples / "out").max_score.iloc[0] == -1


def test_a_function_cannot_change_what_the_others_see(examples):
    (examples / "m.py").write_text("def f(sample, rng):\n    sample.traits.values[:] = 0\n    return [1.0]\n")
    results = run(examples, "my_generator.yaml", methods=["f", "mulm"], **{"method.f.target": f"{examples}/m.py:f"})
    assert results.failures.empty


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"method.mine.powr": 2}, "unexpected keyword argument 'powr'"),
        ({"method.mine.target": "absent.py:f"}, "no such file"),
        ({"method.mine.takes": "pictures"}, "method.mine.takes"),
        ({"method.x.command": ["no-such-program"]}, "not a program"),
    ],
)
def test_a_bad_method_is_refused_before_any_work(examples, overrides, message):
    with pytest.raises(InputError, match=message):
        run(examples, "my_method.yaml", **overrides)
    assert not (examples / "out").exists()


def test_the_r_example_equals_mulm_on_ranks(examples, program):
    program("Rscript")
    results = run(examples, "r_method.yaml", replicates=2, adjusted=False)
    assert results.failures.empty
    replay = api.replay(examples / "out")
    replay.sample.traits.values[:, 0] = stats.rankdata(replay.sample.traits.values[:, 0])
    assert replay.current
    classical = api.fit("mulm", replay.sample, test="t")
    assert replay.findings["spearman"].p_value == pytest.approx(classical.p_value, nan_ok=True)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise SystemExit('singular')", "exit status 1: singular"),
        ("pass", "the program wrote no findings.tsv"),
        ("open('findings.tsv', 'w').write('unit\\tp_value\\nsnp1\\t2')", "a p-value lies outside [0, 1]"),
        ("open('findings.tsv', 'w').write('unit\\tscore\\nrs9\\t2')", "findings.tsv names 'rs9'"),
    ],
)
def test_a_crash_is_a_failure_row(examples, code, cause):
    overrides = {"methods": ["x", "mulm"], "method.x.command": [sys.executable, "-c", code], "adjusted": False}
    results = run(examples, "my_generator.yaml", replicates=2, **overrides)
    assert results.failures.cause.iloc[0].startswith(cause)
    assert len(results.total_failures()) == 1


def test_a_hang_is_a_failure_row_and_its_children_are_killed(examples):
    record = examples / "pid"
    command = ["sh", "-c", 'sleep 600 & echo $! > "$0.txt"; wait', str(record)]
    overrides = {"methods": ["x"], "method.x.command": command, "method.x.timeout": 0.5, "adjusted": False}
    assert run(examples, "my_generator.yaml", replicates=1, **overrides).failures.cause[0] == "no answer within 0.5 s"
    time.sleep(0.2)
    pid = int(record.with_suffix(".txt").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_program_as_the_generator(examples):
    (examples / "generate.py").write_text(
        "import json, random\n"
        "options = json.load(open('options.json'))\n"
        "random.seed(options['seed'])\n"
        "x = [(random.randint(0, 2), random.randint(0, 2)) for _ in range(options['n'])]\n"
        "print('a\\tb', *(f'{a}\\t{b}' for a, b in x), sep='\\n', file=open('genotypes.tsv', 'w'))\n"
        "print('y', *(random.gauss(options['slope'] * b, 1) for _, b in x), sep='\\n', file=open('traits.tsv', 'w'))\n"
        "print('snp\\nb', file=open('causal.tsv', 'w'))\n"
    )
    generator = [sys.executable, str(examples / "generate.py")]
    results = run(examples, "my_generator.yaml", generator=generator, replicates=5, **{"parameters.slope": 2})
    assert estimate(results, "mulm", "power").estimate == 1
    assert estimate(results, "mulm", "type1").estimate < 0.5


def exact_power(n, slope=0.3, maf=0.3):
    """Of the t-test, by the noncentral t distribution."""
    centre, critical = slope * np.sqrt(2 * maf * (1 - maf) * (n - 1)), stats.t.isf(0.025, n - 2)
    return stats.nct.sf(critical, n - 2, centre) + stats.nct.cdf(-critical, n - 2, centre)


@pytest.mark.parametrize("key", ["n", "slope"])
def test_plan_recovers_the_closed_form(examples, key):
    overrides = {"vary": f"parameters.{key}", "target": 0.8, "out": examples / "plan", "workers": 1, "replicates": 1500}
    row = api.plan(examples / "my_generator.yaml", overrides).iloc[0]
    gap = {"n": lambda n: exact_power(n) - 0.8, "slope": lambda slope: exact_power(100, slope) - 0.8}[key]
    exact = optimize.brentq(gap, *{"n": (20, 400), "slope": (0.1, 0.7)}[key])
    found = row[f"parameters.{key}"]
    assert row.lower < found < row.upper < 1.2 * row.lower
    assert abs(found - exact) < row.upper - row.lower  # four standard errors


def test_replicates_go_on_until_the_error_is_met_or_the_cap(examples):
    precise = run(examples, "my_generator.yaml", mcse=0.02, adjusted=False).summary.query("measure == 'power'").iloc[0]
    assert 0.015 < precise.mcse <= 0.02
    capped = run(examples, "my_generator.yaml", mcse=0.02, max_replicates=50, adjusted=False)
    assert set(capped.summary.replicates) == {50}


def test_replay_gives_the_stored_replicate_and_raises(examples):
    run(examples, "my_generator.yaml")
    stored = api.load_store(examples / "out", twins=True).query("replicate == 7 and unit == 'snp'").iloc[0]
    assert np.array_equal(api.replay(examples / "out", replicate=7, twin=True).findings["mulm"].score, stored.score)
    (examples / "m.py").write_text("def f(sample, rng):\n    return 1 / 0\n")
    run(examples, "my_generator.yaml", methods=["f"], **{"method.f.target": f"{examples}/m.py:f"})
    with pytest.raises(ZeroDivisionError):
        api.replay(examples / "out")


def test_a_program_that_is_told_to_stop_leaves_no_failure_row(examples):
    with pytest.raises(InterruptedError):
        run(examples, "my_generator.yaml", methods=["x"], **{"method.x.command": ["sh", "-c", "kill -TERM $$"]})
    assert api.load_store(examples / "out").empty
