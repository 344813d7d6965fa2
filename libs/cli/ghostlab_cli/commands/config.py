"""Show every setting that a job's runs would use, and where it comes from."""

from ghostlab.jobs.job import find_job
from ghostlab.jobs.settings import effective_settings
from ghostlab_cli.options import JobOption, JsonOption, SpecOption
from ghostlab_cli.output import print_json
from ghostlab_cli.settings import show_settings


def command(spec: SpecOption = None, job: JobOption = None, as_json: JsonOption = False) -> None:
    settings = effective_settings(find_job(spec, job))
    (print_json if as_json else show_settings)(settings)
