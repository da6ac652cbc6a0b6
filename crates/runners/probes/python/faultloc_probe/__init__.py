"""faultloc's probe for Python. It needs only the standard library, and imports little until a test framework is there.

PYTEST_DONT_REWRITE
"""

import os

#: When the first module has been imported, the function `attach` of the second is called with it.
FRAMEWORKS = {
    "_pytest.config": "faultloc_probe.pytest_hooks",
    "unittest": "faultloc_probe.unittest_hooks",
    "django.core.management": "faultloc_probe.django_hooks",
    "django.test.runner": "faultloc_probe.django_hooks",
}


def start() -> None:
    """Runs as an interpreter starts. That may be one that runs tests, one that a test has started, or any other."""
    from . import process

    try:
        with open(os.path.join(process.JOB, "config"), "rb") as config:
            records_coverage = config.readline() == b"mode\tcover\n"
    except OSError:
        # It has outlived its job.
        return
    from . import loading

    loading.install({} if process.OWNER else FRAMEWORKS)
    if records_coverage:
        from . import recorder

        recorder.start()
    elif process.MUTANT in os.environ:
        from . import swap

        swap.mutate_child(os.environ[process.MUTANT])
