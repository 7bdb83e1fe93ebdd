"""The command line: each verb calls `simstudy.api` and prints what it gives."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from typing import TYPE_CHECKING, Any

from simstudy import api

if TYPE_CHECKING:
    from simstudy.study.results import Results

_VERBS = {
    "list": ("", "studies and methods, a line each"),
    "run": ("STUDY", "run a bundled study by its name, or your own by its YAML file"),
    "report": ("DIR", "rebuild summary, tables, figures and page from the store"),
    "replay": ("DIR", "one replicate alone, exceptions raised: scenario=ID replicate=N"),
    "plan": ("STUDY", "the sample size or effect that reaches a power: vary=KEY target=0.8"),
    "simulate": ("[STUDY]", "one data set as files"),
    "analyze": ("", "any method on your own files: genotypes=F phenotypes=F"),
    "fetch": ("hapmap3", "the official phased HapMap 3 panel, cached: chromosome=19"),
}
_RESUME = "Finished work is stored, and the same command resumes."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one verb. The exit status is 2 for bad input, 1 for failed work and 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a name's letters
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    words, subject = options.words, None
    if options.verb is None:
        parser.print_help()
        return 2
    if (expected := _VERBS[options.verb][0]) and words and "=" not in words[0]:
        subject = words.pop(0)
    elif expected and not expected.startswith("["):
        parser.error(f"usage is `simstudy {options.verb} {expected}`")
    if words and options.verb in ("list", "report"):
        parser.error(f"{options.verb} does not take {words[0]}")
    if options.cfg and options.verb not in ("run", "simulate"):
        parser.error("--cfg goes with run and simulate")
    if options.verb == "list":
        return _list()
    from simstudy.settings import InputError

    resume = f" {_RESUME}" if options.verb in ("run", "plan") else ""
    try:
        return (
            _show_settings(subject, words) if options.cfg else int(globals()[f"_{options.verb}"](subject, words) or 0)
        )
    except InputError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail(f"interrupted.{resume}", 130)
    except (BrokenExecutor, MemoryError):
        return _fail(f"a process was killed or ran out of memory; try fewer workers.{resume}", 1)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except OSError as error:
        if options.verb == "replay":
            raise
        return _fail(f"{error}.{resume}", 1)


def _parser() -> argparse.ArgumentParser:
    verbs = "\n".join(f"  {f'{verb} {subject}':<18} {about}" for verb, (subject, about) in _VERBS.items())
    parser = argparse.ArgumentParser(
        prog="simstudy",
        usage="simstudy VERB [STUDY | DIR] [key=value ...]",
        description=f"Simulation and benchmarking for imaging genetics.\n\nverbs:\n{verbs}",
        epilog="example: simstudy run quickstart sample.n=200,400 'methods=[mulm,srrr]'",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("verb", nargs="?", choices=_VERBS, metavar="VERB", help="one of the above")
    parser.add_argument("words", nargs="*", metavar="key=value", help="overrides in Hydra's grammar; key=a,b sweeps")
    parser.add_argument("-m", "--multirun", action="store_true", help="as in Hydra, though a study always sweeps")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print every setting, and run nothing")
    return parser


def _fail(message: str, status: int) -> int:
    print(f"simstudy: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return status


def _keys(kind: Any, words: list[str], verb: str) -> Any:
    from simstudy.config.overrides import parse, single
    from simstudy.settings import checked

    return checked(kind, single(parse(words), verb))


def _list() -> int:
    for heading, entries in api.catalogue().items():
        print(f"{heading.capitalize()}:", *(f"  {name:<20} {about}" for name, about in entries.items()), sep="\n")
    return 0


def _show_settings(study: str | None, words: list[str]) -> int:
    import yaml

    print(yaml.safe_dump(api.settings(study, words), sort_keys=False, allow_unicode=True), end="")
    return 0


def _run(study: str, words: list[str]) -> int:
    results = api.run(study, words, quiet=False)
    print(f"Computed {results.computed:,} replicates." if results.computed else "Nothing to compute: all is stored.")
    return _conclude(results)


def _report(folder: str, words: list[str]) -> int:
    return _conclude(api.report(folder))


def _conclude(results: Results) -> int:
    from simstudy.report.study import terminal_summary

    print(terminal_summary(results), f"Report: {results.out / 'report.html'}", sep="\n")
    return max((_fail(line, 1) for line in results.total_failures()), default=0)


def _replay(folder: str, words: list[str]) -> None:
    from simstudy.report.study.replay import replay_summary
    from simstudy.study.replay import ReplaySettings

    print(replay_summary(api.replay(folder, **dict(_keys(ReplaySettings, words, "replay")))))


def _plan(study: str, words: list[str]) -> int:
    table = api.plan(study, words, quiet=False)
    print(table.to_string(index=False, na_rep="-", float_format="{:.5g}".format))
    print(f"`lower` and `upper` bound the Monte Carlo error at 95%.\nTable: {table.attrs['path']}")
    return _fail("no method reaches the target", 1) if table.iloc[:, -4].isna().all() else 0


def _simulate(study: str | None, words: list[str]) -> None:
    sample, truth, out = api.simulate(study, words)
    (n, p), q = sample.genotypes.shape, len(sample.traits.names)
    print(f"Wrote {n:,} subjects, {p:,} SNPs ({len(truth.signals)} causal) and {q:,} traits to {out}")


def _analyze(_: None, words: list[str]) -> int:
    from simstudy.report.analysis import terminal_account

    analysis, page = api.analyze(words)
    print(terminal_account(analysis))
    print(f"Results: {page.with_name('results.csv')}\nReport: {page}")
    return max((_fail(f"method {label} failed: {cause}", 1) for label, cause in analysis.failures.items()), default=0)


def _fetch(panel: str, words: list[str]) -> int:
    from simstudy.settings import Settings

    class FetchSettings(Settings):
        chromosome: int = 19

    if panel != "hapmap3":
        return _fail(f"{panel}: the only panel to fetch is hapmap3", 2)
    chromosome = _keys(FetchSettings, words, "fetch").chromosome
    print(f"Cached in {api.fetch_hapmap3(chromosome)}\nUse it with founders.path=hapmap3:{chromosome}")
    return 0
