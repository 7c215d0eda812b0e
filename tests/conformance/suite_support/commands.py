"""The options and the report of a suite's command line."""

import argparse
import os
import re
from collections import Counter


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _regex(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def selection_options(group_names):
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--filter", type=_regex, metavar="REGEX", help="only those whose name contains a match")
    parser.add_argument("--group", action="append", choices=group_names, help="only this group; may be repeated")
    return parser


def is_selected(case, options):
    in_group = not options.group or case.group in options.group
    return in_group and (not options.filter or options.filter.search(case.name))


def add_jobs_option(parser):
    parser.add_argument("--jobs", type=positive, default=min(len(os.sched_getaffinity(0)), 8), metavar="N")


def report(cases, verdicts, details):
    """Prints the failures and the totals, and returns the exit status.

    A verdict is a case and its problems, of which a pass has none. A case without a verdict has failed.
    """
    total, passed = Counter(case.group for case in cases), Counter()
    for case, problems in verdicts:
        if not problems:
            passed[case.group] += 1
            continue
        shown = problems[:details]
        if len(problems) > len(shown):
            shown.append(f"... and {len(problems) - len(shown)} more")
        print(f"FAIL {case.name}", *shown, sep="\n    ", flush=True)
    print(f"\n{'group':<12}{'passed':>8}{'failed':>8}")
    for group, count in total.items():
        print(f"{group:<12}{passed[group]:>8}{count - passed[group]:>8}")
    failed = len(cases) - passed.total()
    print(f"{passed.total()} passed, {failed} failed")
    return 1 if failed else 0
